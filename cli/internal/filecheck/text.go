package filecheck

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"slices"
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
		v.line("%s: %s %s.", label(file), describeFault(file, &finding), text.Capitalize(finding.Prospect()))
		if !finding.Code.IsZero() {
			v.line("    Code %v: %s.", finding.Code, finding.FragmentsLeft())
		}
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
	stored := fmt.Sprintf("replicated: replication=%d", file.Status.Replication)
	if i := slices.IndexFunc(file.Blocks, func(b wire.CheckedBlock) bool { return b.Coding != nil }); i >= 0 {
		stored = fmt.Sprintf("erasure-coded: policy=%v", file.Blocks[i].Coding.Code)
	}
	v.line("%s %d bytes, %s%s%s", label(file), file.Status.Size, stored, blocks, state)
}

func blockName(block wire.Block) string { return fmt.Sprintf("%v_%d", block.ID, block.Stamp) }

var codedFaults = map[wire.Fault]string{
	wire.FaultUnder: "Under replicated", wire.FaultOver: "Spare fragments or copies of",
	wire.FaultMisplaced: "Fragment placement policy is violated for", wire.FaultBadReplica: "Damaged or stale fragment of",
}

func describeFault(file *fsck.File, f *fsck.Finding) string {
	if fsck.Harms(f.Fault) {
		return fmt.Sprintf("%s %d blocks of total size %d B.", strings.ToUpper(string(f.Fault)), len(f.Blocks), f.Bytes())
	}
	blocks, fewest, most := blockName(f.Blocks[0].Block), wire.MaxReplication, 0
	if len(f.Blocks) > 1 {
		blocks += fmt.Sprintf(" and %d more", len(f.Blocks)-1)
	}
	if !f.Code.IsZero() {
		return fmt.Sprintf(" %s %s.", codedFaults[f.Fault], blocks)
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
	if block.Coding != nil {
		words += fmt.Sprintf(" Code=%v Live_fragments=%d", block.Coding.Code, block.GoodFragments())
	}
	if !v.flags.locations {
		return words
	}
	var places []string
	for _, replica := range block.Replicas {
		places = append(places, v.place(replica))
	}
	for _, f := range block.Fragments {
		places = append(places, fmt.Sprintf("%d:%s", f.Index, v.place(f.ReplicaStatus)))
	}
	return words + "  [" + strings.Join(places, ", ") + "]"
}

func (v *textView) place(replica wire.ReplicaStatus) string {
	place := fmt.Sprintf("%s@%s%s", replica.Name, replica.Address, remark(replica))
	if v.flags.racks {
		return replica.Rack + "/" + place
	}
	return place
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

func (v *textView) row(name, format string, args ...any) {
	const tab, column = 8, 32
	v.env.Printf(" %s:%s%s\n", name, strings.Repeat("\t", max((column-len(name)-2+tab-1)/tab, 1)), fmt.Sprintf(format, args...))
}

func (v *textView) share(name string, n, of int64) {
	v.row(name, "%d (%.1f %%)", n, 100*float64(n)/float64(max(of, 1)))
}

// codedTotals has HDFS's words, in which a coded block is a block group, and a fragment an internal block.
func (v *textView) codedTotals(t fsck.CodedTotals) {
	v.env.Printf("\nErasure Coded Block Groups:\n Total size:\t%d B\n", t.Bytes)
	v.row("Total block groups (validated)", "%d (avg. block group size %d B)", t.Blocks, t.Bytes/t.Blocks)
	v.share("Minimally erasure-coded block groups", t.Blocks-t.Faults[wire.FaultMissing]-t.Faults[wire.FaultCorrupt], t.Blocks)
	v.share("Over-erasure-coded block groups", t.Faults[wire.FaultOver], t.Blocks)
	v.share("Under-erasure-coded block groups", t.Faults[wire.FaultUnder], t.Blocks)
	v.share("Unsatisfactory placement block groups", t.Faults[wire.FaultMisplaced], t.Blocks)
	v.row("Missing block groups", "%d", t.Faults[wire.FaultMissing])
	v.row("Corrupt block groups", "%d", t.Faults[wire.FaultCorrupt])
	v.row("Missing internal blocks", "%d", t.MissingFragments)
}

func (v *textView) end(report *fsck.Report, err error) {
	if err != nil {
		return
	}
	if v.printed {
		v.line("")
	}
	row, share := v.row, v.share
	faults, blocks, size := map[wire.Fault]int64{}, report.Blocks-report.Coded.Blocks, max(report.Bytes-report.Coded.Bytes, 0)
	for fault, count := range report.Faults {
		faults[fault] = count - report.Coded.Faults[fault]
	}
	v.line("Status: %s", verdict(report))
	row("Number of data-nodes", "%d", v.dataNodes)
	row("Number of racks", "%d", len(v.racks))
	row("Total dirs", "%d", report.Directories)
	row("Total symlinks", "%d", report.Links)
	v.env.Printf("\nReplicated Blocks:\n")
	v.env.Printf(" Total size:\t%d B\n", size) // HDFS does not align these two
	if report.OpenFiles > 0 {
		v.env.Printf(" Total files:\t%d (Files currently being written: %d)\n", report.Files-report.Links, report.OpenFiles)
	} else {
		v.env.Printf(" Total files:\t%d\n", report.Files-report.Links)
	}
	row("Total blocks (validated)", "%d (avg. block size %d B)", blocks, size/max(blocks, 1))
	if !report.Healthy() {
		row("CORRUPT FILES", "%d", report.DamagedFiles)
		for _, fault := range []wire.Fault{wire.FaultMissing, wire.FaultCorrupt, wire.FaultUnreachable, wire.FaultDivergent} {
			if report.Faults[fault] > 0 { // scripts look for these lines, so they count coded blocks too
				row(strings.ToUpper(string(fault))+" BLOCKS", "%d", report.Faults[fault])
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
	if report.Coded.Blocks > 0 {
		v.codedTotals(report.Coded)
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
		if block.Coding != nil {
			code := block.Coding.Code
			env.Printf("Erasure code: %v\nNo. of Expected Fragments: %d\nNo. of live Fragments: %d\n", code, code.Fragments(), block.GoodFragments())
		} else {
			env.Printf("No. of Expected Replica: %d\nNo. of live Replica: %d\n", file.Status.Replication, fsck.Copies(block))
		}
		for _, replica := range block.Replicas {
			v.holder("Block replica", replica)
		}
		for _, f := range block.Fragments {
			v.holder(fmt.Sprint("Fragment ", f.Index), f.ReplicaStatus)
		}
	}
	for _, finding := range file.Findings {
		env.Printf("%s\nNext: %s\n", env.Text(fmt.Sprintf("Fault: %s; %s.", finding.Fault, finding.Prospect())), env.Text(finding.Next))
	}
}

func (v blockView) holder(what string, replica wire.ReplicaStatus) {
	state := cmp.Or(strings.ToUpper(strings.Trim(remark(replica), " ()")), "HEALTHY")
	v.env.Printf("%s on datanode/rack: %s is %s\n", what, v.env.Text(string(replica.Name)+replica.Rack), state)
}

func (blockView) end(*fsck.Report, error) {}
