package builtin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"hearth/engine/permit"
	"hearth/engine/provider"
	"hearth/engine/tool"
	"hearth/workspace"
	"hearth/workspace/wire"
)

func init() {
	register(tool.Tool{Name: "read_file", ReadOnly: true, Prepare: tool.Typed(readFile), Params: []tool.Param{
		{Name: "path", Type: tool.String, Required: true},
		{Name: "offset", Type: tool.Integer, Description: "First line, from 1"},
		{Name: "limit", Type: tool.Integer, Description: "Number of lines"},
		{Name: "encoding", Type: tool.String, Description: "If not UTF-8, such as shift_jis. Holds for later edits"},
	}})
}

type readArgs struct {
	Path     string `json:"path"`
	Offset   int    `json:"offset"`
	Limit    int    `json:"limit"`
	Encoding string `json:"encoding"`
}

func readFile(ctx context.Context, env tool.Env, args readArgs) (tool.Action, error) {
	a, err := locate(ctx, env, permit.Read, args.Path)
	file := a.Access.Path
	a.Run = func(ctx context.Context) (tool.Result, error) {
		x, err := workspace.Call(ctx, env.Workspace, wire.Read, wire.ReadArgs{
			Path: file, Offset: args.Offset, Limit: args.Limit, Images: env.Images,
			Encoding: encodingChoice(env, file, args.Encoding),
		})
		switch {
		case err != nil:
			return tool.Result{}, err
		case x.Picture != nil:
			return pictured(*x.Picture, env.Images)
		case x.Notebook:
			return tool.Result{Text: cellsText(x) + encodingNotes(x), Brief: count(len(x.Cells), "cell", "cells"), Path: file, Stamp: x.Stamp, Lines: linesOf(x)}, nil
		}
		return tool.Result{Text: numbered(x), Brief: count(len(x.Lines), "line", "lines"), Path: file, Stamp: x.Stamp, Lines: linesOf(x)}, nil
	}
	return rememberEncoding(a, args.Encoding), err
}

func linesOf(x wire.Excerpt) *tool.Lines {
	return &tool.Lines{First: x.First, Last: x.First + len(x.Lines) + len(x.Cells) - 1}
}

func numbered(x wire.Excerpt) string {
	if len(x.Lines) == 0 {
		return "[the file is empty]"
	}
	var out strings.Builder
	for i, line := range x.Lines {
		fmt.Fprintf(&out, "%d\t%s\n", x.First+i, line)
	}
	next := x.First + len(x.Lines)
	switch {
	case x.More && x.Total > 0:
		fmt.Fprintf(&out, "[%d lines in all; go on with offset %d]\n", x.Total, next)
	case x.More:
		fmt.Fprintf(&out, "[the file is very large; go on with offset %d, or search it with a command]\n", next)
	}
	if x.NotebookFault != "" {
		fmt.Fprintf(&out, "[shown as text, and not as a notebook: %s]\n", x.NotebookFault)
	}
	return out.String() + encodingNotes(x)
}

func cellsText(x wire.Excerpt) string {
	text := strings.Join(x.Cells, "\n")
	switch {
	case len(x.Cells) == 0:
		return "[the notebook has no cells]"
	case x.More:
		text += fmt.Sprintf("\n[%d cells in all; go on with offset %d]\n", x.Total, x.First+len(x.Cells))
	}
	return text
}

func pictured(p wire.Picture, wanted bool) (tool.Result, error) {
	brief := fmt.Sprintf("%s image, %dx%d", p.Format, p.Width, p.Height)
	if !wanted {
		return tool.Result{Text: "[" + brief + "; this model takes no images, so ask the user what it shows]", Brief: brief}, nil
	}
	// The image is sent with every later request, and a worker is not trusted.
	if len(p.Data) > wire.MaxPictureBytes || !strings.HasPrefix(p.MediaType, "image/") || http.DetectContentType(p.Data) != p.MediaType {
		return tool.Result{}, errors.New("the worker sent a malformed image")
	}
	text := brief
	if p.ShownWidth != p.Width || p.ShownHeight != p.Height {
		text += fmt.Sprintf(", scaled to %dx%d", p.ShownWidth, p.ShownHeight)
	}
	return tool.Result{Text: "[" + text + "; it follows the results]", Brief: brief, Images: []provider.Image{{MediaType: p.MediaType, Data: p.Data}}}, nil
}
