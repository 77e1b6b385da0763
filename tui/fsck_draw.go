package tui

import (
	"slices"
	"time"

	"dfsctl/fsck"
	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
)

func (k *check) verdict() tone.Span {
	switch {
	case k.report != nil && !k.report.Healthy():
		return tone.Bad.Of("CORRUPT")
	case k.err != nil || k.report != nil && (len(k.report.Verification.Silent) > 0 || k.report.Verification.ParityUnchecked > 0):
		return tone.Warn.Of("INCOMPLETE")
	case k.report != nil:
		return tone.Good.Of("HEALTHY")
	case k.Verify:
		return tone.Accent.Of("VERIFYING")
	}
	return tone.Accent.Of("CHECKING")
}

// brief is the overview's line.
func (s *fsckScreen) brief() tone.Span {
	k := s.check
	if k == nil {
		return tone.Dim.Of("not run from here")
	}
	span := k.verdict()
	if !k.ended.IsZero() {
		span.Text += " " + text.Age(time.Since(k.ended)) + " ago:"
	}
	span.Text += " " + k.Path
	return span
}

func (s *fsckScreen) draw(c *draw.Canvas) {
	k := s.check
	if k == nil {
		c.Add(tone.Strong.Of("Find files that have lost data or copies. Checking changes no file."))
		c.Add()
		c.Wrap(tone.Key.Of("  f  "), tone.Plain.Of("Check a path against what the DataNodes have reported. This is quick."), 0)
		c.Wrap(tone.Key.Of("  v  "), tone.Plain.Of("Verify a path: the DataNodes reread every replica, and compare them."), 0)
		return
	}
	s.drawProgress(c, k)
	empty := "Nothing so far."
	if k.report != nil && k.err == nil {
		empty = "Every block has all its copies."
		if k.report.Coded.Blocks > 0 {
			empty = "Every block has all its copies or fragments."
		}
	}
	var summary draw.Line
	if k.found > 0 {
		summary = plain(text.Count(k.found, "file") + " with findings")
	}
	if k.found > len(k.files) {
		summary = append(summary, tone.Warn.Of("; the worst "+text.Number(keptFindings)+" are listed"))
	}
	s.findings.draw(c, table[*fsck.File]{
		summary: summary, empty: empty,
		columns: []draw.Column{{Title: "FAULT"}, {Title: "PATH", Yields: true}, {Title: "BLOCKS", Right: true}, {Title: "OUTLOOK", Yields: true}},
		cells: func(f *fsck.File) []draw.Line {
			worst := &f.Findings[0]
			return []draw.Line{{faultWord(worst.Fault, !worst.Code.IsZero())}, plain(f.Path), plain(text.Number(int64(len(worst.Blocks)))), plain(worst.Prospect())}
		},
	}, min(detailRows, c.Free()/2))
	if file, ok := s.findings.current(); ok {
		c.Rule(tone.Dim, tone.Strong.Of(file.Path))
		worst := &file.Findings[0]
		c.Wrap(lead(faultWord(worst.Fault, !worst.Code.IsZero())), tone.Plain.Sprintf("%s, %s of %s: %s.",
			text.Count(len(worst.Blocks), "block"), text.Size(worst.Bytes()), text.Size(file.Status.Size), worst.Prospect()), 2)
		if !worst.Code.IsZero() {
			c.Wrap(tone.Dim.Of("Code  "), tone.Plain.Sprintf("%v: %s.", worst.Code, worst.FragmentsLeft()), 2)
		}
		c.Add(append(cell(tone.Dim, "On    "), holders(worst.Holders)...)...)
		next(c, worst.Next, c.Free())
	}
}

func (s *fsckScreen) drawProgress(c *draw.Canvas, k *check) {
	head := draw.Line{k.verdict(), tone.Strong.Of("  " + k.Path)}
	if s.repairing {
		head[0] = tone.Accent.Of("REPAIRING")
	}
	if k.ended.IsZero() {
		c.Add(head...)
		amounts := text.Number(k.done) + " of " + text.Count(k.total, "file")
		if k.Verify {
			amounts = text.Size(k.done) + " of " + text.Size(k.total)
		}
		if k.done > 0 && k.done < k.total {
			amounts += ", about " + text.Age(timeFor(k.total-k.done, float64(k.done)/time.Since(k.began).Seconds())) + " left"
		}
		if k.total == 0 {
			amounts = "Counting..."
		}
		c.Add(slices.Concat(c.Meter(tone.Accent, percent(k.done, k.total)/100, c.Width/3), plain("  "+amounts))...)
		return
	}
	c.Spread(head, cell(tone.Dim, "as of "+k.ended.Format(time.TimeOnly)))
	if k.err != nil {
		c.Wrap(tone.Span{}, tone.Warn.Of("The check did not finish: "+k.err.Error()), 2)
		return
	}
	r := k.report
	c.Add(joined(tone.Plain.Of(text.Count(r.Files, "file")), tone.Plain.Of(text.Size(r.Bytes)),
		counted(tone.Bad, r.DamagedFiles, "damaged"), tone.Plain.Of(text.Count(r.Repairable, "block")+" to repair"))...)
	if r.Coded.Blocks > 0 {
		c.Add(joined(tone.Plain.Of(text.Count(r.Coded.Blocks, "coded block")), tone.Plain.Of(text.Count(r.Coded.MissingFragments, "fragment")+" missing"))...)
	}
	if v := r.Verification; k.Verify {
		c.Add(tone.Plain.Of("Reread "+text.Size(v.Bytes)+". Replicas that failed their checksums: "), counted(tone.Warn, v.Damaged, ""))
	}
	if silent := r.Verification.Silent; len(silent) > 0 {
		c.Wrap(tone.Span{}, tone.Warn.Of("Not verified, for lack of an answer: the replicas on "+fsck.List(silent)), 2)
	}
	if unchecked := r.Verification.ParityUnchecked; unchecked > 0 {
		c.Wrap(tone.Span{}, tone.Warn.Of("The parity of "+text.Count(unchecked, "block")+" was not checked, because this host could not read their fragments."), 2)
	}
	if r.Skipped > 0 {
		c.Add(tone.Warn.Of("Directories that you may not list were not checked: " + text.Number(r.Skipped)))
	}
}
