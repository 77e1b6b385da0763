package blockstore

import (
	"errors"
	"os"

	"dfsctl/wire"
)

const (
	ballastName = "ballast"
	ballastStep = 64 << 10
)

// ballast is a file of zeros, a little larger than any pack. Deleting a packed replica and
// compacting both begin by writing, so on a full disk they give up the ballast and use its room.
// New replicas wait until it is back.
type ballast struct {
	volume *volume
	gate   gate
	size   int64
	// packBytes is the size of the largest pack.
	packBytes int64
}

func (b *ballast) path() string { return b.volume.path(packsDir, ballastName) }

func (b *ballast) load() error {
	info, err := b.volume.fs.Stat(b.path())
	if err == nil {
		b.size = info.Size()
	}
	return ignoreMissing(err)
}

// cover grows the ballast to suit a pack of packBytes.
func (b *ballast) cover(packBytes int64) error {
	return b.volume.fs.withGate(b.gate, func() error {
		b.packBytes = max(b.packBytes, packBytes)
		return b.grow()
	})
}

// fit suits the ballast to the largest pack that there is now, which is 0 if there is none.
func (b *ballast) fit(largest func() int64) error {
	return b.volume.fs.withGate(b.gate, func() error {
		if b.packBytes = largest(); b.size > 2*b.wanted() {
			if err := b.drop(); err != nil {
				return err
			}
		}
		return b.grow()
	})
}

// wanted leaves room for a pack's records and for a tombstone for each.
func (b *ballast) wanted() int64 {
	bytes := b.packBytes + min(b.packBytes, maxPackReplicas*recordHeaderBytes)
	return (bytes + ballastStep - 1) / ballastStep * ballastStep
}

func (b *ballast) grow() error {
	wanted := b.wanted()
	if b.size >= wanted {
		return nil
	}
	file, err := b.volume.fs.OpenFile(b.path(), os.O_RDWR|os.O_CREATE)
	if err != nil {
		return err
	}
	defer file.Close()
	for zeros := make([]byte, ballastStep); b.size < wanted && err == nil; {
		var n int
		n, err = file.WriteAt(zeros, b.size)
		b.size += int64(n)
	}
	return err
}

func (b *ballast) drop() error {
	b.size = 0
	return b.volume.remove(b.path())
}

// spendOn runs write, and again without the ballast if the disk is full.
func (b *ballast) spendOn(write func() error) error {
	err := write()
	if !errors.Is(err, wire.NoSpace) {
		return err
	}
	return b.volume.fs.withGate(b.gate, func() error {
		if err := b.drop(); err != nil {
			return err
		}
		return write()
	})
}
