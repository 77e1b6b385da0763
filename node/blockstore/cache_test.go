package blockstore

import (
	"bytes"
	"testing"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

// cachingFS reads some files from memory until they are evicted, as a kernel does.
type cachingFS struct {
	disk.FS
	cached map[string][]byte
}

func (c cachingFS) OpenFile(name string, flag int) (disk.File, error) {
	file, err := c.FS.OpenFile(name, flag)
	if content, found := c.cached[name]; found && err == nil {
		return &cachedFile{file, content}, nil
	}
	return file, err
}

type cachedFile struct {
	disk.File
	content []byte
}

func (f *cachedFile) Evict(_, _ int64) { f.content = nil }

func (f *cachedFile) ReadAt(p []byte, offset int64) (int, error) {
	if f.content == nil {
		return f.File.ReadAt(p, offset)
	}
	return bytes.NewReader(f.content).ReadAt(p, offset)
}

func TestVerifySeesRotBehindTheCache(t *testing.T) {
	for _, size := range []int{small, large} {
		bubble(t, 1, func(t *testing.T, r *rig) {
			block := r.store(1, size)
			path, _ := r.where(1)
			content, err := disk.ReadFile(r.fake, path)
			must(t, err)
			r.config.FS = cachingFS{r.fake, map[string][]byte{path: content}}
			r.restart()
			path, offset := r.where(1)
			r.config.FS = r.fake
			r.flip(path, offset+100)
			r.wantVerdict(block, wire.ReplicaCorrupt)
		})
	}
}
