package scale

import (
	"context"
	"sync"

	"dfsctl/node/disk"
	"dfsctl/node/metacopy"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// keepMetadata stores the copy of the metadata for real, in a folder that only a chosen node makes.
// A node that forgot it would be sent all of it again each second.
func keepMetadata(server *rpc.Server, dir string) {
	holder := sync.OnceValue(func() *metacopy.Holder {
		return metacopy.OpenHolder(func() []metacopy.Volume { return []metacopy.Volume{folder(dir)} })
	})
	rpc.Handle(server, wire.GetMetadataCopy, func(context.Context, *rpc.Call, *wire.GetMetadataCopyRequest) (wire.MetadataCopyState, error) {
		return holder().State(), nil
	})
	rpc.Handle(server, wire.PutMetadataCopy, func(_ context.Context, call *rpc.Call, _ *wire.PutMetadataCopyRequest) (wire.Empty, error) {
		return wire.Empty{}, holder().Put(call.Payload)
	})
}

// folder is a volume that never fails or fills.
type folder string

func (f folder) Dir() string               { return string(f) }
func (folder) FS() disk.FS                 { return disk.OS{} }
func (folder) Run(work func() error) error { return work() }
func (folder) Available() int64            { return capacity }
func (folder) Draining() bool              { return false }
func (folder) Count(int64)                 {}
