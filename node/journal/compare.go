package journal

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"sync"
	"time"

	"dfsctl/wire"
)

const (
	// markLife is how long the state at a mark is kept for hashing.
	markLife = 30 * time.Second
	// hashTimeout bounds a member's answer, for a state of any size.
	hashTimeout = 10 * time.Minute
)

// mark is the state as it was at one transaction.
type mark struct {
	txid  wire.TxID
	state io.WriterTo
	at    time.Time
}

// holdForHashing runs under machineMu.
func (j *Journal[R]) holdForHashing(txid wire.TxID) {
	if j.self.Role != wire.RoleJournalNode && !j.replaying() {
		j.mark.Store(&mark{txid, j.machine.Freeze(), time.Now()})
	}
}

func (j *Journal[R]) expireMark() {
	if m := j.mark.Load(); m != nil && time.Since(m.at) > markLife {
		j.mark.CompareAndSwap(m, nil)
	}
}

// Compare logs a mark, and has every member that holds the state hash it as it was there.
func (j *Journal[R]) Compare(ctx context.Context) (reply wire.CompareNamespacesReply, err error) {
	if reply.TxID, err = j.logNote(ctx, func() ([]byte, bool, error) { return nil, true, nil }); err != nil {
		return reply, err
	}
	var asking sync.WaitGroup
	reply.Hashes = make([]wire.NamespaceHash, 0, maxMembers)
	for _, member := range j.Roster().Members {
		if !member.Joined() || member.Role == wire.RoleJournalNode {
			continue
		}
		reply.Hashes = append(reply.Hashes, wire.NamespaceHash{})
		result := &reply.Hashes[len(reply.Hashes)-1]
		asking.Go(func() {
			var err error
			if member.ID == j.self.ID {
				*result, err = j.hash(ctx, reply.TxID)
			} else {
				*result, err = call(ctx, j.pool, member.Endpoint(), wire.HashNamespace, hashTimeout, &wire.HashNamespaceRequest{TxID: reply.TxID})
			}
			result.Name, result.Error = member.Name, wire.AsError(err)
		})
	}
	asking.Wait()
	return reply, nil
}

func (j *Journal[R]) hash(ctx context.Context, txid wire.TxID) (wire.NamespaceHash, error) {
	ctx, cancel := context.WithTimeout(ctx, markLife)
	defer cancel()
	await(ctx, func() bool { return j.applied.Load() >= uint64(txid) })
	m := j.mark.Load()
	if m == nil || m.txid != txid {
		return wire.NamespaceHash{}, wire.Unavailable.Errorf("%s does not have the namespace as it was at transaction %d; try again", j.self.Name, txid)
	}
	sum := sha256.New()
	_, err := m.state.WriteTo(sum)
	j.mark.CompareAndSwap(m, nil)
	return wire.NamespaceHash{Name: j.self.Name, Hash: hex.EncodeToString(sum.Sum(nil))}, err
}
