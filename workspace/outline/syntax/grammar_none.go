//go:build !cgo

package syntax

import (
	"context"
	"fmt"
	"strings"
)

const haveGrammars = false

func (f *File) parseGrammar(context.Context, bool) error {
	_, lacks := Names()
	return fmt.Errorf("this build of Hearth has no cgo, so it parses only Go and lacks %s", strings.Join(lacks, ", "))
}
