package checkpoint

import (
	"fmt"
	"io"
	"os"
	"testing"

	"hearth/workspace/wire"
)

func (f *fixture) kept(tree string) bool {
	_, err := f.find(tree)
	return err == nil
}

func TestTheLeastRecentlyTakenAreCollected(t *testing.T) {
	f := setup(t, "constant", noise(99, 10_000))
	f.limits.store = 128 << 10
	idle, removed := &fixture{f.Store, t, t.TempDir()}, &fixture{f.Store, t, t.TempDir()}
	idle.write("a", noise(100, 10_000))
	removed.write("a", noise(101, 10_000))
	idleTree, removedTree := idle.take().Tree, removed.take().Tree
	removed.remove(".")
	var trees []string
	for i := range 30 {
		for _, seed := range []int{0, i} { // the first is taken again and again
			f.write("a", noise(seed, 10_000))
			trees = append(trees, f.take().Tree)
			must(t, f.Collect(t.Context()))
			if _, size := f.objects.usage(); size > f.limits.store {
				t.Fatalf("the store takes %d bytes", size)
			}
		}
	}
	if !f.kept(idleTree) || f.kept(removedTree) {
		t.Errorf("kept the latest of an idle workspace: %t; of a removed one: %t", f.kept(idleTree), f.kept(removedTree))
	}
	f.restart()
	for _, i := range []int{0, 27, 28, 29} {
		f.remove("constant")
		f.rewind(trees[2*i+1])
		f.want("a", noise(i, 10_000), "constant", noise(99, 10_000))
	}
	const message = "no longer kept: the oldest are dropped to stay within 128 KB"
	_, err := f.Restore(t.Context(), f.work, wire.RestoreArgs{Tree: trees[3], Now: f.take().Tree})
	wantError(t, err, message)
	wantError(t, f.Patch(t.Context(), []wire.Span{span(trees[3], trees[0])}, io.Discard), message)
}

func TestTheLatestIsKeptWhateverItsSize(t *testing.T) {
	f := setup(t, "a", noise(0, 50_000))
	f.limits.store = 10 << 10
	tree := f.take().Tree
	must(t, f.Collect(t.Context()))
	f.remove("a")
	f.rewind(tree)
	f.want("a", noise(0, 50_000))
}

func TestSmallPacksAreMergedAndCheckpointsCounted(t *testing.T) {
	f := setup(t)
	f.limits.checkpoints = 100
	var trees []string
	for i := range mergeEvery {
		f.write("a", fmt.Sprint(i))
		trees = append(trees, f.take().Tree)
		must(t, f.Collect(t.Context()))
	}
	if packs, err := os.ReadDir(f.objects.dir); len(packs) != 1 {
		t.Errorf("%d packs, %v", len(packs), err)
	}
	const oldest = mergeEvery - 100
	if f.kept(trees[oldest-1]) {
		t.Error("more checkpoints are kept than the limit")
	}
	f.rewind(trees[oldest])
	f.want("a", fmt.Sprint(oldest))
}
