package blockstore

import (
	"cmp"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

const (
	maxHandles = 256 // for each volume, if the limit of open files allows
	// A handle remembers at most sumPages pages of checksums: those of a 128 MiB block.
	sumPages     = 32
	sumPageBytes = 4096
)

// handleKey names a pack, or else a block's files.
type handleKey struct {
	pack packNumber
	id   wire.BlockID
}

func (e entry) handleKey() handleKey {
	if e.packed() {
		return handleKey{pack: e.pack}
	}
	return handleKey{id: e.ID}
}

// handle is a pack or a pair of files that is open for reading. Whoever cuts, replaces or removes
// them drops the handle first, which waits for its readers; so a reader needs no block lock.
type handle struct {
	// readers rise only while the handle is in the cache. busy is their number, which a WaitGroup does not tell.
	readers sync.WaitGroup
	busy    atomic.Int32
	pack    disk.File
	files   *files
	sums    [sumPages]atomic.Pointer[sumPage]
}

type sumPage struct {
	number int64
	sums   []byte
}

// release ends a hold.
func (h *handle) release() {
	h.busy.Add(-1)
	h.readers.Done()
}

// close is for a handle that is not in the cache. It waits for its readers.
func (h *handle) close() {
	h.readers.Wait()
	if h.files != nil {
		h.files.close()
	} else {
		_ = h.pack.Close() // it was only read
	}
}

// cachedSums reads the checksums of the whole chunks of a replica that has length bytes. Those never change.
type cachedSums struct {
	handle *handle
	length int64
}

func (c cachedSums) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		number, skip := (offset+int64(n))/sumPageBytes, int((offset+int64(n))%sumPageBytes)
		cached := &c.handle.sums[number%sumPages]
		page := cached.Load()
		if page == nil || page.number != number || len(page.sums) < min(skip+len(p)-n, sumPageBytes) {
			start := metaHeaderBytes + number*sumPageBytes
			page = &sumPage{number, make([]byte, min(sumOffset(c.length)-start, sumPageBytes))}
			read, err := c.handle.files.meta.ReadAt(page.sums, start)
			if page.sums = page.sums[:read]; read <= skip {
				return n, cmp.Or(err, io.EOF)
			}
			cached.Store(page)
		}
		n += copy(p[n:], page.sums[skip:])
	}
	return n, nil
}

// handles is a volume's bounded cache of open files.
type handles struct {
	most    int
	mu      sync.Mutex
	open    map[handleKey]*handle
	stopped bool
}

// hold returns an open handle, which the caller releases, or nil.
func (c *handles) hold(key handleKey) *handle {
	c.mu.Lock()
	defer c.mu.Unlock()
	h := c.open[key]
	if h != nil {
		h.readers.Add(1)
		h.busy.Add(1)
	}
	return h
}

// keep takes over h. When the cache is full, one picked at random makes room.
func (c *handles) keep(key handleKey, h *handle) {
	c.mu.Lock()
	evicted := h
	if _, present := c.open[key]; !present && !c.stopped {
		evicted = nil
		if len(c.open) >= c.most {
			for other := range c.open {
				evicted = c.open[other]
				delete(c.open, other)
				break
			}
		}
		c.open[key] = h
	}
	c.mu.Unlock()
	if evicted != nil {
		evicted.close()
	}
}

func (c *handles) drop(key handleKey) {
	c.mu.Lock()
	h := c.open[key]
	delete(c.open, key)
	c.mu.Unlock()
	if h != nil {
		h.close()
	}
}

// closeIdle waits for no reader, which a hung disk may hold up.
func (c *handles) closeIdle() {
	var idle []*handle
	c.mu.Lock()
	for key, h := range c.open {
		if h.busy.Load() == 0 {
			idle = append(idle, h)
			delete(c.open, key)
		}
	}
	c.mu.Unlock()
	for _, h := range idle {
		h.close()
	}
}

func (c *handles) closeAll() {
	c.mu.Lock()
	open := c.open
	c.open, c.stopped = nil, true
	c.mu.Unlock()
	for _, h := range open {
		h.close()
	}
}

// openHandle opens a replica by name. The caller holds the block's lock.
func openHandle(e entry) (*handle, error) {
	if e.packed() {
		file, err := e.volume.fs.OpenFile(e.volume.packs.path(e.pack), readOnly)
		return &handle{pack: file}, asVanished(err)
	}
	f, err := e.volume.openFiles(e.ID, e.Stamp, readOnly)
	return &handle{files: f}, err
}

// use calls read with the content of e, which lies behind h.
func (h *handle) use(e entry, read func(content) error) error {
	if h.files != nil {
		return read(content{data: h.files.data, sums: cachedSums{h, e.Length}, extent: e.extent()})
	}
	// A short replica comes with its checksums, in one read. Of a longer one, only what is asked for is read.
	const short = 16 << 10
	start, size := int64(e.offset)+recordHeaderBytes, bodyBytes(e.Length)
	if e.Length > short {
		size = sumsBytes(e.Length)
	}
	body := wire.NewBuffer(size)
	defer body.Release()
	n, err := h.pack.ReadAt(body.B, start)
	if n < sumsBytes(e.Length) || err != nil && !errors.Is(err, io.EOF) {
		return asDamage(err)
	}
	c := packedContent(body.B[:n], e.Length)
	if e.Length > short {
		c.data, c.dataAt = h.pack, start+c.dataAt
	}
	return read(c)
}
