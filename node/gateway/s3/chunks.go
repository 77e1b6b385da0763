package s3

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"strconv"
	"strings"
)

// maxChunkLine bounds the line before a chunk, and each one of the trailer.
const maxChunkLine = 4096

// chunkReader takes off the aws-chunked framing. It hands on a chunk's bytes before it has checked
// their signature, so nothing that was read counts until it has returned io.EOF.
type chunkReader struct {
	in *bufio.Reader
	// signature is the request's, or nil if the chunks are not signed.
	signature *signature
	// trailerName is that of the one field after the last chunk, if there is to be one.
	trailerName string
	trailer     string

	left     int64
	begun    bool
	hash     hash.Hash
	previous string // the last signature that was checked
	claimed  string // the present chunk's
}

func newChunkReader(in io.Reader, signature *signature, trailerName string) *chunkReader {
	c := &chunkReader{in: bufio.NewReaderSize(in, maxChunkLine), signature: signature, trailerName: trailerName}
	if signature != nil {
		c.hash, c.previous = sha256.New(), signature.value
	}
	return c
}

var (
	errChunksCut       = incompleteBody.errorf("The body ends before its last chunk.")
	errChunksMalformed = invalidRequest.errorf("The body is not in the aws-chunked form that x-amz-content-sha256 names.")
)

// Read must not be called after an error.
func (c *chunkReader) Read(p []byte) (int, error) {
	if c.left == 0 {
		if err := c.nextChunk(); err != nil {
			return 0, err
		}
	}
	n, err := c.in.Read(p[:min(int64(len(p)), c.left)])
	if c.left -= int64(n); c.signature != nil {
		c.hash.Write(p[:n])
	}
	if errors.Is(err, io.EOF) {
		err = errChunksCut
	}
	return n, err
}

// line returns the next without its end, and io.EOF only if there is no more at all.
func (c *chunkReader) line() (string, error) {
	line, err := c.in.ReadSlice('\n')
	switch {
	case errors.Is(err, bufio.ErrBufferFull):
		return "", errChunksMalformed
	case errors.Is(err, io.EOF) && len(line) > 0:
		return "", errChunksCut
	}
	return string(bytes.TrimRight(line, "\r\n")), err
}

func (c *chunkReader) nextChunk() error {
	line, err := c.line()
	if c.begun && err == nil {
		if line != "" {
			return errChunksMalformed
		} else if err := c.checkChunk(); err != nil {
			return err
		}
		line, err = c.line()
	}
	if errors.Is(err, io.EOF) {
		return errChunksCut
	} else if err != nil {
		return err
	}
	digits, claimed, _ := strings.Cut(line, ";chunk-signature=")
	size, err := strconv.ParseUint(digits, 16, 63)
	if err != nil {
		return errChunksMalformed
	}
	if c.begun, c.left, c.claimed = true, int64(size), claimed; size > 0 {
		return nil
	}
	if err := c.checkChunk(); err != nil {
		return err
	}
	return c.readTrailer()
}

func (c *chunkReader) checkChunk() error {
	if c.signature == nil {
		return nil
	}
	defer c.hash.Reset()
	return c.checkSignature("PAYLOAD", emptySHA256+"\n"+hex.EncodeToString(c.hash.Sum(nil)))
}

// checkSignature checks the next link of the chain that begins with the request's signature.
func (c *chunkReader) checkSignature(of, digests string) error {
	s := c.signature
	if !s.key.Signed(algorithm+"-"+of+"\n"+s.stamp+"\n"+s.scope+"\n"+c.previous+"\n"+digests, c.claimed) {
		return signatureMismatch.errorf("A chunk of the body does not match its signature.")
	}
	c.previous = c.claimed
	return nil
}

// readTrailer returns io.EOF if the body ends as it should. Clients differ in the blank lines that they send there.
func (c *chunkReader) readTrailer() error {
	const maxLines = 8
	c.claimed = ""
	for range maxLines {
		line, err := c.line()
		switch name, value, _ := strings.Cut(line, ":"); {
		case errors.Is(err, io.EOF):
			return c.checkTrailer()
		case err != nil:
			return err
		case line == "":
		case c.trailerName != "" && strings.EqualFold(name, c.trailerName):
			c.trailer = strings.TrimSpace(value)
		case strings.EqualFold(name, "x-amz-trailer-signature"):
			c.claimed = strings.TrimSpace(value)
		default:
			return errChunksMalformed
		}
	}
	return errChunksMalformed
}

func (c *chunkReader) checkTrailer() error {
	if c.trailerName != "" && c.trailer == "" {
		return incompleteBody.errorf("The body lacks the trailer that x-amz-trailer names.")
	}
	if c.trailerName != "" && c.signature != nil {
		sum := sha256.Sum256([]byte(strings.ToLower(c.trailerName) + ":" + c.trailer + "\n"))
		if err := c.checkSignature("TRAILER", hex.EncodeToString(sum[:])); err != nil {
			return err
		}
	}
	return io.EOF
}
