package datanode

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"dfsctl/node/blockstore"
	"dfsctl/wire"
	"dfsctl/wire/wait"
)

// openVolumes locks and loads the volumes, if any folder holds one. It needs no NameNode, so that
// a second process or a foreign folder is refused at once.
func (n *node) openVolumes() error {
	var unreadable []error
	for _, dir := range n.config.Volumes {
		owner, err := blockstore.Inspect(n.config.Disk, dir)
		switch {
		case errors.Is(err, wire.Incompatible):
			return err
		case err != nil:
			unreadable = append(unreadable, err)
		case n.cluster == "":
			n.cluster = owner.Cluster
		}
	}
	if len(unreadable) == len(n.config.Volumes) {
		return fmt.Errorf("no volume can be read: %w", errors.Join(unreadable...))
	}
	if n.cluster == "" {
		return nil
	}
	return n.openStore()
}

func (n *node) openStore() (err error) {
	reserve := max(n.config.VolumeReserve, 1) // the store takes zero for its default
	if n.config.VolumeReserve < 0 {
		reserve = 0
	}
	n.store, err = blockstore.Open(blockstore.Config{
		FS: n.config.Disk, Dirs: n.config.Volumes, Owner: blockstore.Owner{Cluster: n.cluster, Node: n.name},
		Capacity: n.config.VolumeCapacity, Reserve: reserve, PackBytes: n.config.PackBytes, Changed: n.changed, Log: n.log,
	})
	if err == nil {
		n.recallRetirements()
		holder := openMetadataCopy(n.store)
		n.fence = newFence(n.cluster, n.store)
		n.fence.advance(holder.Mark())
		n.metadata.Store(holder)
	}
	return err
}

// completeVolumes asks a NameNode whether blank folders are new disks or unmounted ones, and formats new ones.
func (n *node) completeVolumes(ctx context.Context) error {
	introduction, err := n.firstIntroduction(ctx)
	if err != nil {
		return err
	}
	if n.store == nil {
		n.cluster = introduction.Cluster
		if err := n.openStore(); err != nil {
			return err
		}
	}
	for _, volume := range n.store.Volumes() {
		switch {
		case volume.State != wire.VolumeBlank:
		case introduction.Known && !n.config.Adopt:
			n.log.Warn("a folder holds no volume and is not used; mount its disk, or run `dfsctl node adopt` if the disk is new", "dir", volume.Dir)
		default:
			if err := n.store.Adopt(volume.Dir); err != nil {
				return err
			}
			n.log.Info("made a volume", "dir", volume.Dir)
		}
	}
	return n.checkUsable()
}

func (n *node) reportSoon() {
	for _, r := range n.nameNodes.reporters() {
		wait.Signal(r.changes.added)
	}
}

func (n *node) checkUsable() error {
	volumes := n.store.Volumes()
	if slices.ContainsFunc(volumes, func(v wire.VolumeStatus) bool { return v.State == wire.VolumeOK }) {
		return nil
	}
	var findings []string
	next := "repair or replace the disks"
	for _, volume := range volumes {
		if volume.State == wire.VolumeBlank {
			findings = append(findings, volume.Dir+" is blank")
			next = "the cluster has seen this node before, so a blank folder is most likely a disk that is not mounted. " +
				"Mount it and start again or, if the disk is new or its data is lost, run `dfsctl datanode --adopt" + n.config.SettingsFlag + "` once"
		} else {
			findings = append(findings, volume.Dir+" has failed: "+volume.Reason)
		}
	}
	return wire.Failed.Errorf("%s has no usable volume (%s); %s", n.name, strings.Join(findings, "; "), next)
}

// firstIntroduction waits for the active NameNode, unless all the NameNodes refuse this node or serve another cluster.
func (n *node) firstIntroduction(ctx context.Context) (wire.IntroduceReply, error) {
	for asked := slices.Clone(n.nameNodes.configured); ; {
		var refusals []error
		for _, r := range asked {
			introduction, err := r.introduce(ctx)
			if errors.Is(err, wire.NotActive) {
				others, foreign := r.peersBeyond(ctx, asked)
				asked, err = append(asked, others...), cmp.Or(foreign, err)
			}
			switch {
			case err == nil:
				return introduction, nil
			case errors.Is(err, wire.Unauthenticated), errors.Is(err, wire.Incompatible), errors.Is(err, wire.Denied):
				refusals = append(refusals, err)
			}
			r.noteFailure(ctx, err)
		}
		if len(refusals) == len(asked) {
			return wire.IntroduceReply{}, errors.Join(refusals...)
		}
		if !wait.Sleep(ctx, asked[0].retryDelay()) {
			return wire.IntroduceReply{}, ctx.Err()
		}
	}
}

// followLevel raises each volume's format to the cluster's level, also that of a volume adopted later,
// and has the volumes remember one another once their format allows that.
func (n *node) followLevel(ctx context.Context) {
	const interval = 250 * time.Millisecond
	for failing := false; wait.Sleep(ctx, interval); {
		settings := n.settings.current.Load()
		if settings == nil {
			continue
		}
		err := errors.Join(n.store.RaiseLevel(settings.Level.OrFirst()), n.store.RememberVolumes())
		if err != nil && !failing && ctx.Err() == nil {
			n.log.Warn("cannot bring a volume's format or list of volumes up to date yet", "error", err)
		}
		failing = err != nil
	}
}
