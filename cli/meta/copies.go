package meta

import (
	"fmt"
	"slices"
	"time"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/shell"
	"dfsctl/node/checkpoint"
	"dfsctl/node/disk"
	"dfsctl/node/metacopy"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/rpc"
)

// copies finds the DataNodes' copies of the metadata.
type copies struct {
	trust       metacopy.Trust
	pool        *rpc.Pool
	credentials *wire.Credentials
	// volumes are those of a local cluster, which are read directly so that its DataNodes need not run.
	volumes []string
}

// places are the DataNodes at the addresses or, without any, the volumes.
func (c copies) places(addresses []string) (places []metacopy.Place) {
	for _, address := range addresses {
		places = append(places, metacopy.AtDataNode(c.pool, c.credentials, address))
	}
	if len(places) == 0 {
		for _, dir := range c.volumes {
			places = append(places, metacopy.OnVolume(disk.OS{}, dir))
		}
	}
	return places
}

func describeCopy(head *metacopy.Header) string {
	return fmt.Sprintf("up to transaction %d, last changed at %s (%s ago)", head.Whole.Mark.TxID, formatTime(head.Time), text.Age(time.Since(head.Time.Std())))
}

// load loads the best sound copy, and says what is wrong with any other.
func (c copies) load(j *shell.Job, o restoreOptions) (*checkpoint.Source, *metacopy.Copy, error) {
	ca, err := authority.Open(o.authorityDir)
	if err != nil {
		return nil, nil, err
	}
	var best *metacopy.Copy
	var findings []metacopy.Finding
	which, hint := "newest sound copy", "at format level 2, three DataNodes keep a copy, so start and name all DataNodes, or restore a backup"
	if o.beforeRestore {
		which, hint = "copy from before a restore", "a copy from before a restore is kept for seven days, by the DataNodes that held it then, so start and name all DataNodes"
		best, findings, err = metacopy.RecoverEarlier(j.Ctx, ca.Authority, c.places(o.addresses), wire.TxID(o.txid))
	} else {
		best, findings, err = metacopy.Recover(j.Ctx, ca.Authority, c.places(o.addresses))
	}
	for _, f := range findings {
		if f.Err != nil && f.Kept {
			j.Warnf("%v has a copy from before a restore that cannot be used: %v", f.Place, f.Err)
		} else if f.Err != nil {
			j.Warnf("%v gives no usable copy: %v", f.Place, f.Err)
		}
	}
	if wire.KindOf(err) == wire.NotFound {
		tellOfEarlier(j, findings, func(*metacopy.Header) bool { return true })
		if slices.ContainsFunc(findings, func(f metacopy.Finding) bool {
			return f.Kept == o.beforeRestore && wire.KindOf(f.Err) == wire.Unauthenticated
		}) {
			hint = fmt.Sprintf("%s may be another cluster's, or from before the authority was replaced, so try the newest copy of the authority's folder. Otherwise, %s", o.authorityDir, hint)
		}
		err = fmt.Errorf("%w; %s", err, hint)
	}
	if err != nil {
		return nil, nil, err
	}
	j.Infof("The %s is at %v. It goes %s.", which, best.Place, describeCopy(best.Head))
	source, err := checkpoint.LoadCopy(best)
	return source, best, err
}

// tellOfEarlier names the furthest copy of each history from before a restore, if it matters.
func tellOfEarlier(j *shell.Job, findings []metacopy.Finding, matters func(*metacopy.Header) bool) {
	seen := map[uint64]bool{}
	for _, f := range findings {
		if !f.Earlier || f.Err != nil || seen[f.Head.Whole.Epoch] {
			continue
		}
		if seen[f.Head.Whole.Epoch] = true; matters(f.Head) {
			j.Warnf("%v has an earlier history, from before a restore, %s. To restore that, use --from-datanodes --before-restore --txid %d",
				f.Place, describeCopy(f.Head), f.Head.Whole.Mark.TxID)
		}
	}
}

// compare tells what the DataNodes have and source lacks, and returns the words for what restoring it gives up.
// It asks every DataNode that source knows. chosen is the copy that source was loaded from, if any.
func (c copies) compare(j *shell.Job, source *checkpoint.Source, chosen *metacopy.Copy, o restoreOptions) (loss string) {
	addresses := o.addresses
	if len(c.volumes) == 0 {
		addresses = slices.Compact(slices.Sorted(slices.Values(slices.Concat(addresses, source.DataNodes()))))
	}
	findings := metacopy.Survey(j.Ctx, c.trust, c.places(addresses))
	c.keepRetirements(j, source, findings, o.authorityDir)
	tellOfEarlier(j, findings, func(head *metacopy.Header) bool {
		return head.Cluster == source.Cluster && (head.Whole.Mark.TxID > source.TxID || chosen != nil && head.Whole.Epoch != chosen.Head.Whole.Epoch)
	})

	remedy := "use --from-datanodes instead"
	if o.beforeRestore {
		remedy = "leave out --before-restore"
	} else if o.fromDataNodes {
		remedy = "name that DataNode too, unless its copy was refused"
	}
	loss = "every later change"
	if i := slices.IndexFunc(findings, func(f metacopy.Finding) bool { return f.Head != nil && !f.Earlier && source.Lacks(f.Head) }); i >= 0 {
		loss = tellOfCurrent(j, source, findings[i], remedy)
	}
	if f, found := otherCluster(findings, source.Cluster); found {
		j.Warnf("this source is of cluster %s, but %v belongs to cluster %s, and would refuse the restored NameNode. Check the source, or use --from-datanodes",
			source.Cluster, f.Place, f.Head.Cluster)
		loss = fmt.Sprintf("all the files of cluster %s", f.Head.Cluster)
	}
	if len(addresses) == 0 && len(c.volumes) == 0 {
		j.Warnf("no DataNode ever joined the cluster of this source, so none could be asked whether it is the right one. Check it with `dfsctl meta image --summary`")
	}
	if names := unchecked(findings); names != "" {
		j.Warnf("%s could not be checked for a newer copy of the metadata", names)
		loss += fmt.Sprintf(", although %s could not be checked for a newer copy", names)
	}
	return loss
}

// tellOfCurrent warns of a current copy that has what source lacks, and returns the words for giving it up.
func tellOfCurrent(j *shell.Job, source *checkpoint.Source, f metacopy.Finding, remedy string) string {
	if !source.RestoredSince(f.Head) {
		j.Warnf("%v has a newer copy of the metadata, %s. This source ends at transaction %d, so the changes since would be lost. To keep them, %s",
			f.Place, describeCopy(f.Head), source.TxID, remedy)
		return fmt.Sprintf("the newer changes that %v has", f.Place)
	}
	advice := ""
	if f.Head.Whole.Mark.TxID > source.TxID {
		advice = ". If that is the history that you want, " + remedy
	}
	j.Warnf("%v has another history, which a restore began, %s. This source ends at transaction %d%s", f.Place, describeCopy(f.Head), source.TxID, advice)
	return fmt.Sprintf("the other history that %v has", f.Place)
}

// otherCluster returns a copy of another cluster's metadata, unless there is one of this cluster's too.
func otherCluster(findings []metacopy.Finding, cluster wire.ClusterID) (other metacopy.Finding, found bool) {
	for _, f := range findings {
		switch {
		case f.Head == nil:
		case f.Head.Cluster == cluster:
			return other, false
		case !found:
			other, found = f, true
		}
	}
	return other, found
}

// unchecked names the places whose current copy is unknown.
func unchecked(findings []metacopy.Finding) string {
	var names []string
	for _, f := range findings {
		if f.Err != nil && !f.Kept {
			names = append(names, f.Place.String())
		}
	}
	return text.SomeNames(names)
}
