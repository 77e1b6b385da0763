package filecheck

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"dfsctl/fsck"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

// textView prints HDFS's report, and more.
type textView struct {
	*fsckRun
	dataNodes   int
	racks       map[string]bool
	replication int
	printed     bool
}

func newTextView(ctx context.Context, r *fsckRun) (*textView, error) {
	v := &textView{fsckRun: r, racks: map[string]bool{}}
	for node, err := range r.cluster.Nodes(ctx) {
		if err != nil {
			return nil, err
		}
		if node.State != wire.NodeDead {
			v.dataNodes++
			v.racks[node.Rack] = true
		}
	}
	policy, _, err := r.cluster.Policy(ctx)
	v.replication = policy.Replication
	return v, err
}

func (v *textView) line(format string, args ...any) {
	v.printed = true
	v.env.Printf("%s\n", v.env.Text(fmt.Sprintf(format, args...)))
}

// label makes a deleted file's path one word that names nothing, because scripts delete the paths that they find in
// these lines, and a healthy file may have taken its place.
func label(file *fsck.File) string {
	if file.InTrash() {
		return "(in the trash) /(trash)" + text.EscapeWith(strings.ReplaceAll(file.Path, " ", "%20"), func(r rune) string { return url.PathEscape(string(r)) })
	}
	return file.Path
}

func (v *textView) file(file *fsck.File, outcome *fsck.Outcome) {
	listed := v.flags.files && !file.InTrash()
	if listed || v.flags.openForWrite && file.Status.Open {
		v.heading(file)
	}
	for _, finding := range file.Findings {
		v.line("%s: %s %s.", label(file), describeFault(file, &finding), capitalize(finding.Prospect()))
		v.line("    Last known holders: %s", describeHolders(finding.Holders))
		if outcome == nil || outcome.Spared != "" {
			v.line("    Next: %s", finding.Next)
		}
	}
	if outcome != nil {
		v.line("    %s", describeOutcome(outcome))
	}
	if listed && v.flags.blocks {
		for i, block := range file.Blocks {
			v.line("%d. %s len=%d %s", i, blockName(block.Block), block.Block.Length, v.describeReplicas(block))
		}
		v.line("")
	}
}

func (v *textView) heading(file *fsck.File) {
	var blocks, state string
	if v.flags.files {
		blocks = fmt.Sprintf(", %d block(s)", len(file.Blocks))
	}
	if file.Status.Open {
		state = ", OPENFORWRITE"
	}
	if state += ":"; len(file.Findings) == 0 {
		state += "  OK"
	}
	v.line("%s %d bytes, replicated: replication=%d%s%s", label(file), file.Status.Size, file.Status.Replication, blocks, state)
}

func blockName(block wire.Block) string { return fmt.Sprintf("%v_%d", block.ID, block.Stamp) }

func capitalize(words string) string { return strings.ToUpper(words[:1]) + words[1:] }

func describeFault(file *fsck.File, f *fsck.Finding) string {
	if fsck.Harms(f.Fault) {
		return fmt.Sprintf("%s %d blocks of total size %d B.", strings.ToUpper(string(f.Fault)), len(f.Blocks), f.Bytes())
	}
	blocks, fewest, most := blockName(f.Blocks[0].Block), wire.MaxReplication, 0
	if len(f.Blocks) > 1 {
		blocks += fmt.Sprintf(" and %d more", len(f.Blocks)-1)
	}
	for _, block := range f.Blocks {
		fewest, most = min(fewest, fsck.Copies(block)), max(most, fsck.Copies(block))
	}
	const counts = "Target Replicas is %d but found %d live replica(s)."
	switch f.Fault {
	case wire.FaultUnder:
		return fmt.Sprintf(" Under replicated %s. "+counts, blocks, file.Status.Replication, fewest)
	case wire.FaultOver:
		return fmt.Sprintf(" Over replicated %s. "+counts, blocks, file.Status.Replication, most)
	case wire.FaultMisplaced:
		return fmt.Sprintf(" Replica placement policy is violated for %s.", blocks)
	}
	return fmt.Sprintf(" Damaged or stale replica of %s, beside enough good ones.", blocks)
}

// remark says what is amiss with a replica, as in " (dead, stale)".
func remark(replica wire.ReplicaStatus) string {
	var remarks []string
	if replica.State != wire.NodeLive {
		remarks = append(remarks, string(replica.State))
	}
	if replica.Verdict != wire.VerdictGood {
		remarks = append(remarks, string(replica.Verdict))
	}
	if len(remarks) == 0 {
		return ""
	}
	return " (" + strings.Join(remarks, ", ") + ")"
}

func describeHolders(holders []wire.ReplicaStatus) string {
	if len(holders) == 0 {
		return "none"
	}
	texts := make([]string, len(holders))
	for i, holder := range holders {
		texts[i] = string(holder.Name) + remark(holder)
	}
	return strings.Join(texts, ", ")
}

func (v *textView) describeReplicas(block wire.CheckedBlock) string {
	words := fmt.Sprintf("Live_repl=%d", fsck.Copies(block))
	if block.Fault == wire.FaultMissing {
		words = "MISSING!"
	}
	if !v.flags.locations {
		return words
	}
	places := make([]string, len(block.Replicas))
	for i, replica := range block.Replicas {
		if places[i] = fmt.Sprintf("%s@%s%s", replica.Name, replica.Address, remark(replica)); v.flags.racks {
			places[i] = replica.Rack + "/" + places[i]
		}
	}
	return words + "  [" + strings.Join(places, ", ") + "]"
}

func describeOutcome(o *fsck.Outcome) string {
	var words string
	if o.Path != "" {
		words = fmt.Sprintf("Salvaged %d B in %s into %s. ", o.Bytes, text.Count(o.Pieces, "piece"), o.Path)
	}
	switch {
	case o.Spared != "":
		return words + "Skipped: " + o.Spared + "."
	case o.InTrash:
		return words + "Moved to the trash."
	}
	return words + "Deleted."
}

func (v *textView) end(report *fsck.Report, err error) {
	if err != nil {
		return
	}
	if v.printed {
		v.line("")
	}
	row := func(name, format string, args ...any) {
		const tab, column = 8, 32
		v.env.Printf(" %s:%s%s\n", name, strings.Repeat("\t", max((column-len(name)-2+tab-1)/tab, 1)), fmt.Sprintf(format, args...))
	}
	share := func(name string, n, of int64) { row(name, "%d (%.1f %%)", n, 100*float64(n)/float64(max(of, 1))) }
	faults, blocks := report.Faults, report.Blocks
	v.line("Status: %s", verdict(report))
	row("Number of data-nodes", "%d", v.dataNodes)
	row("Number of racks", "%d", len(v.racks))
	row("Total dirs", "%d", report.Directories)
	row("Total symlinks", "%d", report.Links)
	v.env.Printf("\nReplicated Blocks:\n")
	v.env.Printf(" Total size:\t%d B\n", report.Bytes) // HDFS does not align these two
	if report.OpenFiles > 0 {
		v.env.Printf(" Total files:\t%d (Files currently being written: %d)\n", report.Files-report.Links, report.OpenFiles)
	} else {
		v.env.Printf(" Total files:\t%d\n", report.Files-report.Links)
	}
	row("Total blocks (validated)", "%d (avg. block size %d B)", blocks, report.Bytes/max(blocks, 1))
	if !report.Healthy() {
		row("CORRUPT FILES", "%d", report.DamagedFiles)
		for _, fault := range []wire.Fault{wire.FaultMissing, wire.FaultCorrupt, wire.FaultUnreachable, wire.FaultDivergent} {
			if faults[fault] > 0 {
				row(strings.ToUpper(string(fault))+" BLOCKS", "%d", faults[fault])
			}
		}
	}
	share("Minimally replicated blocks", blocks-faults[wire.FaultMissing]-faults[wire.FaultCorrupt], blocks)
	share("Over-replicated blocks", faults[wire.FaultOver], blocks)
	share("Under-replicated blocks", faults[wire.FaultUnder], blocks)
	share("Mis-replicated blocks", faults[wire.FaultMisplaced], blocks)
	row("Default replication factor", "%d", v.replication)
	row("Average block replication", "%.1f", float64(report.Copies)/float64(max(blocks, 1)))
	row("Missing blocks", "%d", faults[wire.FaultMissing])
	row("Corrupt blocks", "%d", faults[wire.FaultCorrupt])
	share("Missing replicas", report.MissingCopies, report.Copies+report.MissingCopies)
	if v.flags.verify {
		row("Verified size", "%d B", report.Verification.Bytes)
		row("Damaged replicas found", "%d", report.Verification.Damaged)
	}
	if trash := report.Trash; trash.Files > 0 {
		v.env.Printf("\nIn the trash, and not counted above: %s, %d damaged.\n", text.Count(trash.Files, "file"), trash.DamagedFiles)
	}
	v.line("FSCK ended at %s in %d milliseconds", time.Now().Format(time.UnixDate), time.Since(v.began).Milliseconds())
	v.line("")
	v.line("The filesystem under path '%s' is %s", v.options.Path, verdict(report))
}

// listView is -list-corruptfileblocks.
type listView struct {
	*fsckRun
	begun bool
}

func (v *listView) file(file *fsck.File, _ *fsck.Outcome) {
	for _, block := range file.Blocks {
		if !fsck.Harms(block.Fault) {
			continue
		}
		if !v.begun {
			v.begun = true
			v.env.Printf("The list of corrupt files under path '%s' are:\n", v.env.Text(v.options.Path))
		}
		v.env.Printf("%v\t%s\n", block.Block.ID, v.env.Text(file.Path))
	}
}

func (v *listView) end(report *fsck.Report, err error) {
	if err == nil {
		v.env.Printf("The filesystem under path '%s' has %d CORRUPT files\n", v.env.Text(v.options.Path), report.DamagedFiles)
	}
}

// blockView is -blockId.
type blockView struct{ *fsckRun }

func (v blockView) file(file *fsck.File, _ *fsck.Outcome) {
	env := v.env
	for _, block := range file.Blocks {
		env.Printf("Block Id: %v\nBlock belongs to: %s\n", block.Block.ID, env.Text(label(file)))
		env.Printf("No. of Expected Replica: %d\nNo. of live Replica: %d\n", file.Status.Replication, fsck.Copies(block))
		for _, replica := range block.Replicas {
			state := strings.ToUpper(strings.Trim(remark(replica), " ()"))
			if state == "" {
				state = "HEALTHY"
			}
			env.Printf("Block replica on datanode/rack: %s is %s\n", env.Text(string(replica.Name)+replica.Rack), state)
		}
	}
	for _, finding := range file.Findings {
		env.Printf("%s\nNext: %s\n", env.Text(fmt.Sprintf("Fault: %s; %s.", finding.Fault, finding.Prospect())), env.Text(finding.Next))
	}
}

func (blockView) end(*fsck.Report, error) {}
