package namenode

import (
	"context"
	"fmt"
	"time"

	"dfsctl/node/namespace"
	"dfsctl/node/replicas"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

const (
	checkTimeout  = 5 * time.Minute
	deleteTimeout = time.Minute
	// copyTimeout is a last resort: a copy is cut short when its target goes late, and the target times each read.
	copyTimeout = time.Hour
)

// commander gives DataNodes the active's orders.
type commander struct {
	editor    *editor
	pool      *rpc.Pool
	namespace *namespaceStore
	replicas  *replicaManager
	signer    *tokenSigner
}

// command gives a DataNode an order.
func command[Request, Reply any](ctx context.Context, c *commander, node wire.Node, op wire.Op[Request, Reply], timeout time.Duration,
	build func(*namespace.Namespace, wire.Order) *Request,
) (reply Reply, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := c.pool.Conn(ctx, node.Endpoint())
	if err != nil {
		return reply, err
	}
	request := readNamespace(c.namespace, func(ns *namespace.Namespace) *Request { return build(ns, c.editor.order(ns)) })
	if reply, err = rpc.Invoke(ctx, conn, op, request); err != nil {
		err = fmt.Errorf("%s: %w", node.Name, err)
	}
	return reply, err
}

func (c *commander) copy(ctx context.Context, task *replicas.Task) error {
	_, err := command(ctx, c, *task.Target, wire.CopyReplica, copyTimeout, func(ns *namespace.Namespace, order wire.Order) *wire.CopyReplicaRequest {
		return &wire.CopyReplicaRequest{
			BlockRequest: wire.BlockRequest{Block: task.Block, Token: c.signer.readToken(ns, c.signer.self, task.Block)},
			Sources:      task.Sources, Order: &order, Balancing: task.Balancing(),
		}
	})
	return err
}

// encode has a task's first source store the fragments, and returns their CRCs.
func (c *commander) encode(ctx context.Context, task *replicas.Task, coding wire.Coding) ([]wire.CRC, error) {
	targets := make([]wire.Node, len(task.Fragments))
	for _, f := range task.Fragments {
		targets[f.Index] = f.Node
	}
	reply, err := command(ctx, c, task.Sources[0], wire.EncodeBlock, copyTimeout, func(ns *namespace.Namespace, order wire.Order) *wire.EncodeBlockRequest {
		return &wire.EncodeBlockRequest{
			Order: order, Coding: coding, Sources: task.Sources, Targets: targets,
			ReadToken: c.signer.readToken(ns, c.signer.self, task.Block), WriteToken: c.signer.writeToken(ns, c.signer.self, coding.IDs(), wire.FragmentStamp),
		}
	})
	if err == nil && len(reply.CRCs) != len(targets) {
		err = wire.Failed.Errorf("%s made %d of %d fragments", task.Sources[0].Name, len(reply.CRCs), len(targets))
	}
	return reply.CRCs, err
}

func (c *commander) reconstruct(ctx context.Context, task *replicas.Task) error {
	_, err := command(ctx, c, *task.Target, wire.Reconstruct, copyTimeout, func(ns *namespace.Namespace, order wire.Order) *wire.ReconstructRequest {
		from := wire.CodedBlock{Coding: task.Coding, Fragments: task.Fragments, Token: c.signer.sign(ns, c.signer.self, task.Coding.ReadGrant())}
		return &wire.ReconstructRequest{Order: order, Block: task.Block, From: from}
	})
	return err
}

// checkReplicas has a node reread its replicas of the blocks, and takes note of any damage.
func (c *commander) checkReplicas(ctx context.Context, node wire.Node, blocks []wire.Block) ([]wire.CheckedReplica, error) {
	reply, err := command(ctx, c, node, wire.CheckReplicas, checkTimeout, func(_ *namespace.Namespace, order wire.Order) *wire.CheckReplicasRequest {
		return &wire.CheckReplicasRequest{Order: order, Blocks: blocks}
	})
	if err != nil {
		return nil, err
	}
	if len(reply.Results) != len(blocks) {
		return nil, wire.Failed.Errorf("%s checked %d of %d replicas", node.Name, len(reply.Results), len(blocks))
	}
	c.replicas.update(func(_ *namespace.Namespace, m *replicas.Map) {
		for _, result := range reply.Results {
			m.Checked(node.Name, result.Replica)
		}
	})
	return reply.Results, nil
}

// deleteReplicas is the only place that orders a deletion. It first makes sure that we are still the active.
func (c *commander) deleteReplicas(ctx context.Context, batch *replicas.Batch) error {
	if err := c.editor.checkLeading(ctx); err != nil {
		return err
	}
	_, err := command(ctx, c, batch.Node, wire.DeleteReplicas, deleteTimeout, func(_ *namespace.Namespace, order wire.Order) *wire.DeleteReplicasRequest {
		return &wire.DeleteReplicasRequest{Order: order, Replicas: batch.Replicas}
	})
	return err
}
