package client

import (
	"bytes"
	"context"
	"encoding/json"
	"iter"
	"slices"
	"strconv"
	"sync"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/pattern"
	"dfsctl/wire/rpc"
)

// AuditEntry is one line of the audit log.
type AuditEntry struct {
	Time time.Time
	User string
	Role wire.Role
	// Via is the gateway through which the user called, if any. Host is then the gateway's.
	Host, Via     string
	Call, Outcome string
	Paths         []string
	// Args is a JSON object, and Line the whole line as it was logged.
	Args, Line json.RawMessage
	// Node is the NameNode that logged it.
	Node wire.NodeName
}

func (n UnseenNode) Error() string { return string(n.Name) + ": " + n.Err.Error() }
func (n UnseenNode) Unwrap() error { return n.Err }

// Audit yields the changes and refusals that the query chooses from the logs of all NameNodes, oldest first, and with
// reads also the openings of files. It is for administrators, and needs no quorum. An UnseenNode error says that
// one NameNode's lines are missing, and the others' still follow. Any other error ends it.
func (c *Client) Audit(ctx context.Context, query wire.AuditQuery, reads bool) iter.Seq2[AuditEntry, error] {
	return func(yield func(AuditEntry, error) bool) {
		nodes, err := c.allNameNodes(ctx)
		if err != nil {
			yield(AuditEntry{}, err)
			return
		}
		var fetching sync.WaitGroup
		defer fetching.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		var streams []*auditStream
		for _, node := range nodes {
			for _, ofReads := range []bool{false, true} {
				if reads || !ofReads {
					s := &auditStream{node: node, pages: make(chan []AuditEntry, 1)}
					streams = append(streams, s)
					fetching.Go(func() {
						defer close(s.pages)
						s.err = s.fetch(ctx, c, wire.SearchAuditRequest{AuditQuery: query, Reads: ofReads})
					})
				}
			}
		}
		mergeAudit(ctx, streams, yield)
	}
}

// auditStream is one log of one NameNode.
type auditStream struct {
	node  wire.Endpoint
	pages chan []AuditEntry
	err   error // is set when pages is closed
	page  []AuditEntry
}

func (s *auditStream) fetch(ctx context.Context, c *Client, request wire.SearchAuditRequest) error {
	conn, err := c.connectToNewer(ctx, s.node, "cannot search its audit log, and logs no reads; upgrade it, or read audit/audit.log in its directory")
	for err == nil {
		var page []AuditEntry
		if page, err = s.fetchPage(ctx, c.config.Timeout, conn, &request); len(page) > 0 {
			select {
			case s.pages <- page:
			case <-ctx.Done():
			}
		}
		if len(request.Cursor) == 0 {
			break
		}
	}
	return err
}

// fetchPage moves the request's cursor on.
func (s *auditStream) fetchPage(ctx context.Context, timeout time.Duration, conn *rpc.Conn, request *wire.SearchAuditRequest) (page []AuditEntry, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	reply, payload, err := rpc.Exchange(ctx, conn, wire.SearchAudit, request, nil)
	defer payload.Release()
	request.Cursor = reply.Cursor
	for line := range bytes.Lines(bytes.Clone(payload.Bytes())) {
		if entry, err := parseAuditLine(bytes.TrimSpace(line)); err == nil { // else a crash or a full disk has torn it
			entry.Node = s.node.Name
			page = append(page, entry)
		}
	}
	// Calls that end together may be written in either order.
	slices.SortStableFunc(page, func(a, b AuditEntry) int { return a.Time.Compare(b.Time) })
	return page, err
}

func parseAuditLine(line []byte) (AuditEntry, error) {
	var fields struct {
		AuditEntry
		Paths []json.RawMessage
	}
	err := json.Unmarshal(line, &fields)
	entry := fields.AuditEntry
	entry.Line = line
	for _, path := range fields.Paths {
		entry.Paths = append(entry.Paths, unquotePath(path))
	}
	return entry, err
}

// unquotePath keeps the bytes of a name that are not UTF-8, which the log spells as \udc80 to \udcff.
func unquotePath(quoted []byte) (path string) {
	rest := bytes.TrimSuffix(bytes.TrimPrefix(quoted, []byte(`"`)), []byte(`"`))
	if !bytes.Contains(rest, []byte(`\`)) {
		return string(rest)
	}
	decode := func(part []byte) (text string) {
		_ = json.Unmarshal(slices.Concat([]byte(`"`), part, []byte(`"`)), &text) // the line is sound JSON
		return text
	}
	done := 0
	for _, escape := range escapePattern().FindAllSubmatchIndex(rest, -1) {
		if escape[2] >= 0 {
			raw, _ := strconv.ParseUint(string(rest[escape[2]:escape[3]]), 16, 8)
			path += decode(rest[done:escape[0]]) + string([]byte{byte(raw)})
			done = escape[1]
		}
	}
	return path + decode(rest[done:])
}

// escapePattern matches a surrogate pair, or else a lone surrogate that stands for a byte, or else the start of any other escape.
var escapePattern = pattern.Lazy(`\\ud[89ab]..\\u....|\\udc([89a-f].)|\\.`)

func mergeAudit(ctx context.Context, streams []*auditStream, yield func(AuditEntry, error) bool) {
	unseen := map[wire.NodeName]bool{}
	for {
		var earliest *auditStream
		for _, s := range streams {
			if len(s.page) == 0 {
				s.page = <-s.pages
			}
			switch {
			case len(s.page) > 0:
				if earliest == nil || s.page[0].Time.Before(earliest.page[0].Time) {
					earliest = s
				}
			case s.err == nil || unseen[s.node.Name]:
			case ctx.Err() != nil:
				yield(AuditEntry{}, interrupted(ctx))
				return
			case wire.KindOf(s.err) == wire.Denied || wire.KindOf(s.err) == wire.Invalid: // as every NameNode would say
				yield(AuditEntry{}, s.err)
				return
			default:
				if unseen[s.node.Name] = true; !yield(AuditEntry{}, UnseenNode{s.node.Name, s.err}) {
					return
				}
			}
		}
		if earliest == nil || !yield(earliest.page[0], nil) {
			return
		}
		earliest.page = earliest.page[1:]
	}
}
