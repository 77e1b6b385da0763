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

// loadNewest loads the newest sound copy, and says what is wrong with any other.
func (c copies) loadNewest(j *shell.Job, addresses []string, authorityDir string) (*checkpoint.Source, *metacopy.Copy, error) {
	ca, err := authority.Open(authorityDir)
	if err != nil {
		return nil, nil, err
	}
	newest, findings, err := metacopy.Recover(j.Ctx, ca.Authority, c.places(addresses))
	for _, f := range findings {
		if f.Err != nil {
			j.Warnf("%v gives no usable copy: %v", f.Place, f.Err)
		}
	}
	if wire.KindOf(err) == wire.NotFound {
		err = fmt.Errorf("%w; three DataNodes keep one at format level 2, so start and name them all, or restore a backup", err)
	}
	if err != nil {
		return nil, nil, err
	}
	j.Infof("The newest sound copy is at %v. It goes %s.", newest.Place, describeCopy(newest.Head))
	source, err := checkpoint.LoadCopy(newest)
	return source, newest, err
}

// findNewer looks for a copy with changes that source lacks, on every DataNode that source knows.
func (c copies) findNewer(j *shell.Job, source *checkpoint.Source, named []string) (newer metacopy.Finding, found bool) {
	addresses := named
	if len(c.volumes) == 0 {
		addresses = slices.Compact(slices.Sorted(slices.Values(slices.Concat(named, source.DataNodes()))))
	}
	unasked := 0
	for _, f := range metacopy.Survey(j.Ctx, c.trust, c.places(addresses)) {
		if f.Head != nil && source.Lacks(f.Head) {
			return f, true
		}
		if f.Err != nil {
			unasked++
		}
	}
	if unasked > 0 && len(addresses) > 0 {
		j.Warnf("%d of %s could not be checked for a newer copy of the metadata", unasked, text.Count(len(addresses), "DataNode"))
	}
	return newer, false
}
