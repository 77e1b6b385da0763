package namenode

import (
	"context"
	"io"
	"path/filepath"
	"sync"
	"time"

	"github.com/DeRuina/timberjack"
	"github.com/dustin/go-humanize"

	"dfsctl/node/disk"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// AuditFile is the audit log's place in a NameNode's directory.
const AuditFile = "audit/audit.log"

const (
	auditFileMiB  = 64
	auditOldFiles = 15
	// Lines wait for up to auditInterval, so that they share a system call, and up to maxAuditWaiting bytes of them.
	auditInterval   = 100 * time.Millisecond
	maxAuditWaiting = 16 << 20
	// lossShownFor is how long status goes on saying that lines were lost.
	lossShownFor = time.Hour
)

// auditLog records changes and refusals. No call ever waits for its disk.
type auditLog struct {
	mu      sync.Mutex
	waiting []byte
	failure error // of the last write
	lost    int64
	lostAt  time.Time
}

func (l *auditLog) add(call *rpc.Call, op string, request any, err error) {
	now, room := time.Now(), wire.NewBuffer(1<<10)
	defer room.Release()
	line := appendAuditLine(room.B[:0], now, call, op, request, err)
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiting)+len(line) > maxAuditWaiting {
		l.lost, l.lostAt = l.lost+1, now
		return
	}
	l.waiting = append(l.waiting, line...)
}

// writeFile writes the lines until ctx ends. A simulated disk has no audit log.
func (l *auditLog) writeFile(ctx context.Context, fs disk.FS, dir string) {
	if _, physical := fs.(disk.OS); !physical {
		l.writeTo(ctx, io.Discard)
		return
	}
	file := &timberjack.Logger{Filename: filepath.Join(dir, AuditFile), MaxSize: auditFileMiB, MaxBackups: auditOldFiles, FileMode: 0o600}
	defer file.Close()
	l.writeTo(ctx, file)
}

func (l *auditLog) writeTo(ctx context.Context, w io.Writer) {
	var unwritten []byte // after a failure, it goes on where that write stopped
	flush := func() {
		if len(unwritten) == 0 {
			l.mu.Lock()
			unwritten, l.waiting = l.waiting, unwritten
			l.mu.Unlock()
		}
		if len(unwritten) == 0 {
			return
		}
		n, err := w.Write(unwritten)
		unwritten = unwritten[:copy(unwritten, unwritten[n:])]
		l.mu.Lock()
		defer l.mu.Unlock()
		l.failure = err
	}
	every(ctx, auditInterval, flush)
	flush()
}

func (e *examination) checkAudit(l *auditLog) {
	const next = "Free space in the NameNode's directory, or mend its disk. Writing goes on by itself."
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.failure != nil:
		e.report(wire.SeverityWarn, wire.CodeAuditFailed, next, "The audit log cannot be written, and %s lines are lost so far: %v", humanize.Comma(l.lost), l.failure)
	case time.Since(l.lostAt) < lossShownFor:
		e.report(wire.SeverityWarn, wire.CodeAuditFailed, next, "The audit log lacks %s lines, the last from %s, because its disk did not take them.",
			humanize.Comma(l.lost), l.lostAt.Format(time.RFC3339))
	}
}
