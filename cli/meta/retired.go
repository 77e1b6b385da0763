package meta

import (
	"slices"

	"dfsctl/cli/internal/authority"
	"dfsctl/cli/shell"
	"dfsctl/node/checkpoint"
	"dfsctl/node/metacopy"
	"dfsctl/wire"
)

// keepRetirements retires in source the authorities that a DataNode or the authority's folder, which may be "", knows
// to be retired. So the restored NameNode accepts nothing of theirs even before a DataNode has registered.
func (c copies) keepRetirements(j *shell.Job, source *checkpoint.Source, findings []metacopy.Finding, authorityDir string) {
	var retired []wire.AuthorityID
	if authorityDir != "" {
		retired = authority.Retired(authorityDir)
	}
	for _, f := range findings {
		for _, r := range f.Retirements() {
			id, _ := r.Retired()
			retired = append(retired, id)
		}
	}
	for _, id := range retired {
		if source.Retire(id) {
			j.Infof("The source is from before the authority %s was retired. That stays retired, and its access tokens end.", id)
		}
	}
	if slices.Contains(retired, c.credentials.Current().Authority) {
		j.Warnf("this NameNode's credentials are from a retired authority, so give it its new ones before you start it")
	}
}
