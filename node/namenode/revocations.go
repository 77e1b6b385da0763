package namenode

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

const (
	// spreadTimeout is how long one DataNode may take to store a record, and how long a revocation waits for all.
	spreadTimeout = 2 * time.Second
	spreadAtOnce  = 32
)

// revocationRecords knows which records of revocations the DataNodes hold. A standby has it too.
type revocationRecords struct {
	credentials *wire.Credentials
	log         *slog.Logger

	mu sync.Mutex
	// returned are the records that came with registrations, until the log has all that they say.
	returned map[wire.Mark]*returnedRecord
	// held is the record that each node has been given since it registered.
	held map[wire.NodeName]wire.Mark
}

type returnedRecord struct {
	wire.RevocationRecord
	signer wire.Identity
}

// noteRegistration takes what a DataNode has kept. Its word counts for nothing: only a NameNode's signature does.
func (r *revocationRecords) noteRegistration(name wire.NodeName, cluster wire.ClusterID, signed []byte) {
	var returned *returnedRecord
	if len(signed) > 0 {
		if record, signer, err := r.credentials.OpenRevocations(signed); err == nil && record.Cluster == cluster {
			returned = &returnedRecord{record, signer}
		} else {
			r.log.Warn("ignored a record of revocations that no NameNode of this cluster signed", "node", name, "error", err)
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if delete(r.held, name); returned != nil {
		r.returned[returned.Mark] = returned
	}
}

// revocationKeeper makes revocations outlive the metadata: it gives each DataNode a signed record of
// them, and logs again those of a returned record that this history lacks.
type revocationKeeper struct {
	*revocationRecords
	commander *commander
	clock     *clock
	events    *eventLog

	// signed is the record at mark. It lasts until the transaction of the last revocation is no longer version.
	signing sync.Mutex
	signed  []byte
	mark    wire.Mark
	version wire.TxID
}

// reapply logs what the returned records have and this history lacks.
func (k *revocationKeeper) reapply(ctx context.Context) error {
	k.mu.Lock()
	records := slices.Collect(maps.Values(k.returned))
	k.mu.Unlock()
	for _, record := range records {
		for _, id := range readNamespace(k.commander.namespace, func(ns *namespace.Namespace) []wire.AuthorityID {
			return ns.LostRetirements(&record.RevocationRecord, record.signer)
		}) {
			if err := logOwnEdit(ctx, k.commander.editor, namespace.RetireAuthority, retirementOf(id, k.clock)); err != nil {
				return err
			}
			k.events.record(wire.SeverityOK, wire.CodeCertRevoked, "", "the metadata was from before the authority %s was retired, so it was retired again", id)
		}
		for {
			lost := readNamespace(k.commander.namespace, func(ns *namespace.Namespace) *namespace.LostRevocations {
				return ns.LostRevocations(&record.RevocationRecord, record.signer, wire.TimeOf(k.clock.date()))
			})
			if lost == nil {
				break
			}
			if err := logOwnEdit(ctx, k.commander.editor, namespace.RevokeAgain, lost); err != nil {
				return err
			}
			k.events.record(wire.SeverityOK, wire.CodeCertRevoked, "", "the metadata lacked revocations that a DataNode had kept, "+
				"so they were made again (names: %d, tokens: %d, removals from groups: %d)", len(lost.Revoked), len(lost.Tokens), len(lost.Removals))
		}
		k.mu.Lock()
		delete(k.returned, record.Mark)
		k.mu.Unlock()
	}
	return nil
}

// current returns the signed record, and the order under which to send it.
func (k *revocationKeeper) current() (signed []byte, request wire.KeepRevocationsRequest, err error) {
	k.signing.Lock()
	defer k.signing.Unlock()
	var record *wire.RevocationRecord
	var version wire.TxID
	k.commander.namespace.read(func(ns *namespace.Namespace) {
		request.Order, version = k.commander.editor.order(ns), ns.RevocationsVersion()
		if k.signed == nil || version != k.version || ns.Mark().Floor != k.mark.Floor {
			record = ns.RevocationRecord(request.Order.Cluster, wire.TimeOf(k.clock.date()))
		}
	})
	if record != nil {
		if signed, err = k.credentials.SignRevocations(record); err != nil {
			return nil, request, err
		}
		k.signed, k.mark, k.version = signed, record.Mark, version
	}
	request.Mark = k.mark
	return k.signed, request, nil
}

// spread gives the current record to the live DataNodes that lack it. Those that fail get it next time.
func (k *revocationKeeper) spread(ctx context.Context) {
	var nodes []wire.Node
	k.commander.replicas.read(func(ns *namespace.Namespace, blocks *replicas.Map) {
		if ns.Level() < wire.Level2 || !k.commander.editor.safeMode.historyTrusted(ns) {
			return
		}
		nodes = make([]wire.Node, 0, ns.NodeCount())
		for node := range blocks.EachNode(k.clock.now()) {
			if node.Reported && node.State == wire.NodeLive {
				nodes = append(nodes, node.Node)
			}
		}
	})
	// What these nodes hold must be in the log before it is replaced.
	if len(nodes) == 0 || k.reapply(ctx) != nil {
		return
	}
	signed, request, err := k.current()
	if err != nil {
		k.log.Warn("cannot sign the record of revocations", "error", err)
		return
	}
	var sends errgroup.Group
	sends.SetLimit(spreadAtOnce)
	for _, node := range nodes {
		k.mu.Lock()
		lacks := k.held[node.Name] != request.Mark
		k.mu.Unlock()
		if lacks {
			sends.Go(func() error { return k.send(ctx, node, &request, signed) })
		}
	}
	if err := sends.Wait(); err != nil {
		k.log.Debug("a DataNode has not stored the record of revocations", "error", err)
	}
}

func (k *revocationKeeper) send(ctx context.Context, node wire.Node, request *wire.KeepRevocationsRequest, signed []byte) error {
	ctx, cancel := context.WithTimeout(ctx, spreadTimeout)
	defer cancel()
	conn, err := k.commander.pool.Conn(ctx, node.Endpoint())
	if err != nil {
		return err
	}
	_, payload, err := rpc.Exchange(ctx, conn, wire.KeepRevocations, request, signed)
	if err != nil {
		return err
	}
	payload.Release()
	k.mu.Lock()
	defer k.mu.Unlock()
	k.held[node.Name] = request.Mark
	return nil
}

// spreadNow lets a revocation wait briefly for the DataNodes, so that it outlives a NameNode that is lost right after it.
func (k *revocationKeeper) spreadNow(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, spreadTimeout)
	defer cancel()
	k.spread(ctx)
}

func (k *revocationKeeper) run(ctx context.Context) {
	every(ctx, time.Second, func() { k.spread(ctx) })
}
