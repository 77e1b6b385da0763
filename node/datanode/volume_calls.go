package datanode

import (
	"context"
	"time"

	"dfsctl/wire"
	"dfsctl/wire/rpc"
	"dfsctl/wire/wait"
)

// relistInterval is how soon a volume that is out of use goes once the settings file has dropped it.
const relistInterval = time.Second

func (n *node) serveVolumes(server *rpc.Server) {
	rpc.Handle(server, wire.ListVolumes, n.listVolumes)
	handleVolumeChange(n, server, wire.AdoptVolume, func(r *wire.AdoptVolumeRequest) (string, string, error) {
		return "adopted a volume", r.Dir, n.adoptVolume(r)
	})
	handleVolumeChange(n, server, wire.ForgetVolume, func(r *wire.ForgetVolumeRequest) (string, string, error) {
		return "forgot a volume", r.Dir, n.store.ForgetVolume(r.Dir)
	})
	handleVolumeChange(n, server, wire.DrainVolume, func(r *wire.DrainVolumeRequest) (string, string, error) {
		if err := n.settings.current.Load().Level.Require(wire.Level2, "draining a volume"); err != nil {
			return "", "", err
		}
		if r.Cancel {
			return "cancelled the drain of a volume", r.Dir, n.store.CancelDrain(r.Dir)
		}
		return "draining a volume", r.Dir, n.store.StartDrain(r.Dir)
	})
}

// handleVolumeChange logs a change that has succeeded, and has the NameNodes hear of it.
func handleVolumeChange[Request any](n *node, server *rpc.Server, op wire.Op[Request, wire.Empty], change func(*Request) (done, dir string, err error)) {
	rpc.Handle(server, op, func(ctx context.Context, call *rpc.Call, request *Request) (none wire.Empty, err error) {
		if _, err := n.settings.await(ctx); err != nil {
			return none, err
		}
		done, dir, err := change(request)
		if err != nil {
			return none, err
		}
		n.log.Info(done, "dir", dir, "user", call.Identity.Name)
		wait.Signal(n.volumeWork.wake)
		n.reportSoon()
		return none, nil
	})
}

func (n *node) adoptVolume(r *wire.AdoptVolumeRequest) error {
	if _, err := n.relist(); err != nil {
		return wire.Invalid.Errorf("%s cannot read its settings, so nothing has changed: %v", n.name, err)
	}
	if !r.RootDisk {
		if err := n.store.RefuseUnmounted(r.Dir); err != nil {
			return err
		}
	}
	if err := n.store.Adopt(r.Dir); err != nil {
		return err
	}
	holder := n.metadata.Load()
	holder.Rescan()
	n.fence.advance(holder.Mark())
	return nil
}

// relist reads the settings file again, and returns the folders that it has gained.
func (n *node) relist() (added []string, err error) {
	if n.config.ListedVolumes == nil {
		return nil, nil
	}
	dirs, err := n.config.ListedVolumes()
	if err != nil {
		return nil, err
	}
	return n.store.Relist(dirs)
}

func (n *node) listVolumes(ctx context.Context, _ *rpc.Call, _ *wire.Empty) (list wire.VolumeList, err error) {
	if _, err := n.settings.await(ctx); err != nil {
		return list, err
	}
	if list.Added, err = n.relist(); err != nil {
		list.SettingsError = err.Error()
	}
	list.Volumes, list.SharedDisks = n.store.Volumes(), n.store.SharedDisks()
	return list, nil
}

// followSettings lets go of the volumes that are out of use and have been taken out of the settings file, and marks those in use.
func (n *node) followSettings(ctx context.Context) {
	for wait.Sleep(ctx, relistInterval) {
		before := n.store.Volumes()
		// A file that is being edited may be unreadable for a moment.
		if _, err := n.relist(); err == nil && len(n.store.Volumes()) != len(before) {
			n.reportSoon()
		}
	}
}
