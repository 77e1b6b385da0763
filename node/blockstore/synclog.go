package blockstore

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

const (
	// maxLoggedBytes is the most that one sync puts in the log. More is cheaper to write only once.
	maxLoggedBytes = 32 << 10

	logMagic      = "dsl\x01"
	logFieldBytes = 28
)

// errLogUnusable means that nothing was promised, and the replica's own files must be synced.
var errLogUnusable = errors.New("the sync log has no room")

// syncLog makes small additions to a volume's open replicas durable with one write and one sync for all that
// wait, where each replica's own files would take three syncs in two rounds.
//
// A record counts only while its replica's newest slot is the one that it names. So old records need no erasing.
type syncLog struct {
	volume *volume
	// unreplayed are the replicas for whose logged bytes this start had no room. They and the log stay as they are for the next.
	// It is filled under mu while the volume loads, and only read afterwards.
	unreplayed []wire.Block

	mu      sync.Mutex
	waiting []*logRequest

	// gate is held to write, and guards the rest.
	gate    gate
	halves  [2]logHalf
	current int
}

// logHalf is one of the two files, which are filled in turn.
type logHalf struct {
	// end is where the next record goes, and size how far the file is known to reach.
	end, size int64
	// needed is set from when the file is full until its writers have synced their own files.
	needed atomic.Bool
}

// addition is bytes that were added to a replica.
type addition struct {
	id wire.BlockID
	// slot is the sequence number of the header that the replica had then.
	slot   uint64
	offset int64
	data   []byte
}

type logRequest struct {
	addition
	done bool
	err  error
}

func (v *volume) logPath(half int) string { return v.path(writingDir, fmt.Sprint("sync_", half)) }

// logSalt ties records to their place, as in a pack, so that a user's bytes cannot pass for one.
func (v *volume) logSalt(half int) salt { return saltOf(v.identity.Volume+"/sync", packNumber(half)) }

// commit returns when the addition, of one of the store's writers, is durable. The caller holds that writer's io.
func (l *syncLog) commit(s *Store, a addition) error {
	r := &logRequest{addition: a}
	l.mu.Lock()
	l.waiting = append(l.waiting, r)
	l.mu.Unlock()
	return l.volume.fs.withGate(l.gate, func() error {
		if !r.done {
			l.mu.Lock()
			batch := l.waiting
			l.waiting = nil
			l.mu.Unlock()
			err := l.append(s, batch)
			for _, other := range batch {
				other.done, other.err = true, err
			}
		}
		return r.err
	})
}

func (l *syncLog) append(s *Store, batch []*logRequest) error {
	v := l.volume
	limit := v.config.PackBytes / 4
	if len(l.unreplayed) > 0 || l.halves[l.current].end >= limit && !l.turn(s) {
		return errLogUnusable
	}
	half, salt := &l.halves[l.current], v.logSalt(l.current)
	var data []byte
	for _, r := range batch {
		data = r.appendRecord(data, salt.at(half.end+int64(len(data))))
	}
	end := half.end + int64(len(data))
	if end > half.size {
		data = append(data, make([]byte, max(min(end, maxZeroFill, limit-end), 0))...)
	}
	flag := readWrite
	if half.size == 0 {
		flag |= os.O_CREATE
	}
	file, err := v.fs.OpenFile(v.logPath(l.current), flag)
	if err == nil {
		err = l.write(file, half, data)
	}
	if err != nil {
		half.size = 0 // it may have vanished
		return cmp.Or(v.fs.down(), errLogUnusable)
	}
	half.end, half.size = end, max(half.size, half.end+int64(len(data)))
	return nil
}

func (l *syncLog) write(file disk.File, half *logHalf, data []byte) error {
	defer file.Close()
	if _, err := file.WriteAt(data, half.end); err != nil {
		return err
	}
	if err := file.Sync(); err != nil || half.size > 0 {
		return err
	}
	return l.volume.fs.SyncDir(l.volume.path(writingDir))
}

// turn goes on in the other file, unless that is still needed, and has the volume's writers sync their own files.
// Those that have ended have done so.
func (l *syncLog) turn(s *Store) bool {
	full, next := &l.halves[l.current], &l.halves[1-l.current]
	if next.needed.Load() {
		return false
	}
	full.end, l.current = 0, 1-l.current
	full.needed.Store(true)
	l.volume.spawn(func() {
		var syncs errgroup.Group
		syncs.SetLimit(loadsAtOnce)
		for _, open := range s.writers.Range {
			if w := open.(*Writer); w.files.volume == l.volume {
				syncs.Go(w.leaveLog)
			}
		}
		full.needed.Store(syncs.Wait() != nil)
	})
	return true
}

func (a addition) appendRecord(dst []byte, seed wire.CRC) []byte {
	start := len(dst)
	dst = order.AppendUint64(order.AppendUint64(append(dst, logMagic...), uint64(a.id)), a.slot)
	dst = order.AppendUint32(order.AppendUint64(dst, uint64(a.offset)), uint32(len(a.data)))
	dst = append(dst, a.data...)
	return append(dst[:start], seal(dst[start:], seed)...)
}

// parseLog returns the whole records in a file of the log, and steps over the remains of others.
func parseLog(data []byte, salt salt) (additions []addition) {
	for at := 0; ; {
		next := bytes.Index(data[at:], []byte(logMagic))
		if at += next; next < 0 || len(data)-at < magicBytes+logFieldBytes {
			return additions
		}
		size := int(min(order.Uint32(data[at+magicBytes+logFieldBytes-4:]), maxLoggedBytes))
		body, whole := unseal(data[at:], logMagic, logFieldBytes+size, salt.at(int64(at)))
		if !whole {
			at += magicBytes
			continue
		}
		additions = append(additions, addition{
			id: wire.BlockID(order.Uint64(body)), slot: order.Uint64(body[8:]), offset: int64(order.Uint64(body[16:])), data: body[logFieldBytes:],
		})
		at += sealBytes + len(body)
	}
}

// readLog returns what the log has for each block, in order of offset.
func (v *volume) readLog() (map[wire.BlockID][]addition, error) {
	var all []addition
	for half := range 2 {
		data, err := disk.ReadFile(v.fs, v.logPath(half))
		if ignoreMissing(err) != nil {
			return nil, err
		}
		all = append(all, parseLog(data, v.logSalt(half))...)
	}
	slices.SortFunc(all, func(a, b addition) int { return cmp.Compare(a.offset, b.offset) })
	byBlock := map[wire.BlockID][]addition{}
	for _, a := range all {
		byBlock[a.id] = append(byBlock[a.id], a)
	}
	return byBlock, nil
}

func (l *syncLog) postpone(replica wire.Block) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.unreplayed = append(l.unreplayed, replica)
}

// awaitsReplay reports whether only its volume's log has the last bytes of e.
func (e entry) awaitsReplay() bool {
	return e.corrupt() && slices.Contains(e.volume.syncLog.unreplayed, e.Block)
}

// replay adds the logged bytes that a power cut took from the files. It returns how far the log has promised them.
func (f *files) replay(logged []addition) (promised int64, err error) {
	for _, a := range logged {
		if a.slot != f.synced.seq || a.offset < 0 || a.offset > f.length {
			continue
		}
		promised = max(promised, a.offset+int64(len(a.data)))
		lost := a.data[min(f.length-a.offset, int64(len(a.data))):]
		if err := f.write(lost, wire.Checksums{}.Append(f.length, lost)); err != nil {
			return promised, err
		}
	}
	return promised, nil
}
