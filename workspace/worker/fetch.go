package worker

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/net/http/httpproxy"

	"hearth/workspace/fetch"
	"hearth/workspace/wire"
)

var fetchHandlers = []handler{simple(wire.Fetch, fetchPage)}

func fetchPage(ctx context.Context, c *call, args wire.FetchArgs) (wire.Page, error) {
	// Without a sandbox, users share the temp folder.
	folder := filepath.Join(os.TempDir(), fmt.Sprintf("hearth-pages-%.4x", sha256.Sum256([]byte(c.home))))
	return fetch.Client{Proxy: httpproxy.FromEnvironment().ProxyFunc(), Timeout: wire.FetchTimeout, Folder: folder}.Get(ctx, args.URL)
}
