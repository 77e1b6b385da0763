package journal

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/klauspost/compress/zstd"

	"dfsctl/node/disk"
	"dfsctl/wire"
)

const (
	imageBufferBytes = 256 << 10
	imageWindowBytes = 1 << 20
)

// imageHeader begins an image. One zstd stream follows, and then a CRC of the whole file.
type imageHeader struct {
	TxID    wire.TxID   `msgpack:"txid"`
	Term    wire.Term   `msgpack:"term"`
	Time    wire.Time   `msgpack:"time"`
	Members *membership `msgpack:"members"`
	// Retain is the writer's Retention.Retain, for a member that cannot read it from the state.
	Retain int64 `msgpack:"retain"`
	// Lineage outlines the log that led to the image.
	Lineage wire.Lineage `msgpack:"lineage,omitempty" level:"2"`
}

func (d directory) writeImage(ctx context.Context, header imageHeader, state io.WriterTo) error {
	head, err := encodeHeader(d, imageMagic, header)
	if err != nil {
		return err
	}
	_, err = d.storeImage(imageName(header.TxID), header.TxID, func(imageHeader) error { return nil }, func(file disk.File) error {
		return encodeImage(&imageWriter{ctx: ctx, file: file}, head, state)
	})
	return err
}

// storeImage gives what fill writes its name only after reading it back.
func (d directory) storeImage(name string, txid wire.TxID, accept func(imageHeader) error, fill func(disk.File) error) (header imageHeader, err error) {
	err = disk.Replace(d.disk, d.path(name), func(file disk.File) error {
		if err := fill(file); err != nil {
			return err
		}
		image, err := d.checkImageOf(file, name, txid)
		if err != nil {
			return err
		}
		header = image.header
		return errors.Join(accept(header), image.read(func(io.Reader) error { return nil }))
	})
	return header, err
}

func encodeImage(out *imageWriter, head []byte, state io.WriterTo) error {
	buffered := bufio.NewWriterSize(out, imageBufferBytes)
	_, _ = buffered.Write(head) // Flush reports it
	compressor, err := zstd.NewWriter(buffered,
		zstd.WithEncoderConcurrency(1), zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(imageWindowBytes))
	if err != nil {
		return err
	}
	if _, err := state.WriteTo(compressor); err != nil {
		return err
	}
	if err := compressor.Close(); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	_, err = out.Write(binary.BigEndian.AppendUint32(nil, uint32(out.sum.crc)))
	return err
}

type crcWriter struct{ crc wire.CRC }

func (s *crcWriter) Write(p []byte) (int, error) {
	s.crc = s.crc.Update(p)
	return len(p), nil
}

// imageWriter writes back as it goes, so that one long sync does not hold up those of the edits.
type imageWriter struct {
	ctx    context.Context
	file   disk.File
	offset int64
	sum    crcWriter
}

func (w *imageWriter) Write(p []byte) (int, error) {
	if err := w.ctx.Err(); err != nil {
		return 0, err
	}
	if n, err := w.file.WriteAt(p, w.offset); err != nil {
		return n, err
	}
	w.file.StartSync(w.offset, int64(len(p)))
	w.offset += int64(len(p))
	return w.sum.Write(p)
}

// soundImage is an open image whose checksum is right.
type soundImage struct {
	cluster wire.ClusterID
	header  imageHeader
	file    disk.File
	size    int64
	stream  *io.SectionReader
}

func (d directory) openImage(name string, txid wire.TxID) (soundImage, error) {
	file, err := d.disk.OpenFile(d.path(name), os.O_RDONLY)
	if err != nil {
		return soundImage{}, err
	}
	image, err := d.checkImageOf(file, name, txid)
	if err != nil {
		return soundImage{}, errors.Join(err, file.Close())
	}
	return image, nil
}

func (d directory) hasSoundImage(txid wire.TxID) bool {
	image, err := d.openImage(imageName(txid), txid)
	return err == nil && image.file.Close() == nil
}

func (d directory) checkImageOf(file disk.File, name string, txid wire.TxID) (soundImage, error) {
	image, err := d.checkImage(file, name)
	if err == nil && image.header.TxID != txid {
		err = d.damaged(name, fmt.Sprintf("it holds the image of transaction %d", image.header.TxID))
	}
	return image, err
}

func (d directory) checkImage(file disk.File, name string) (soundImage, error) {
	fields, start, err := readHeader[imageHeader](d, name, imageMagic, file)
	if err != nil {
		return soundImage{}, err
	}
	if fields.File.Members == nil {
		return soundImage{}, d.damaged(name, "it lists no members")
	}
	size, err := file.Size()
	if err != nil {
		return soundImage{}, err
	}
	end := size - crcBytes
	var sum crcWriter
	if _, err := io.CopyBuffer(&sum, io.NewSectionReader(file, 0, end), make([]byte, imageBufferBytes)); err != nil {
		return soundImage{}, err
	}
	var stored [crcBytes]byte
	if _, err := file.ReadAt(stored[:], end); err != nil {
		return soundImage{}, err
	}
	if end < start || sum.crc != wire.CRC(binary.BigEndian.Uint32(stored[:])) {
		return soundImage{}, d.damaged(name, "its checksum is wrong")
	}
	return soundImage{fields.Cluster, fields.File, file, size, io.NewSectionReader(file, start, end-start)}, nil
}

// read gives the state to use, and then reads to the end, where zstd checks its own checksum.
func (i soundImage) read(use func(io.Reader) error) error {
	state, err := zstd.NewReader(i.stream, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(imageWindowBytes))
	if err != nil {
		return err
	}
	defer state.Close()
	if err := use(state); err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, state)
	return err
}
