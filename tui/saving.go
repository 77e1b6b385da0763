package tui

import (
	"context"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"dfsctl/tui/draw"
	"dfsctl/tui/text"
	"dfsctl/tui/tone"
	"dfsctl/wire"
)

// restPerSurvey is how many times as long as a survey took the NameNode is left alone after it.
const restPerSurvey = 30

// saving is the space that erasure codes save. It takes a walk of every file to learn, so it is asked
// for only when the coded blocks have changed, and never again of a cluster that is too large for that.
type saving struct {
	bytes int64
	known bool
	// coded is how many blocks were coded when the last survey began.
	coded     int64
	notBefore time.Time
	tooLarge  bool
	surveying task
}

func usesRules(status *wire.ClusterStatus) bool { return status.Storage != wire.StorageCounts{} }

func (s *saving) follow(a *app) tea.Cmd {
	coded, began := a.snapshot.status.Storage.CodedBlocks, time.Now()
	if coded == 0 || coded == s.coded || s.tooLarge || s.surveying.running() || began.Before(s.notBefore) {
		return nil
	}
	return ask(s.surveying.start(a.ctx), askTimeout, func(ctx context.Context) (wire.StorageSurvey, error) {
		return a.dfs.SurveyStorage(ctx, "/", nil)
	}, func(survey wire.StorageSurvey, err error) tea.Cmd {
		s.surveying.stop()
		took := time.Since(began)
		s.notBefore, s.tooLarge = time.Now().Add(restPerSurvey*took), took >= askTimeout && survey.Files > 0
		// Somebody who may not list every directory would see only a part.
		if s.bytes, s.known = survey.Saved, err == nil && survey.Skipped == 0; err == nil {
			s.coded = coded
		}
		return nil
	})
}

// brief is the overview's line.
func (s *saving) brief(counts wire.StorageCounts) draw.Line {
	spans := []tone.Span{tone.Plain.Of(text.Number(counts.CodedBlocks) + " coded")}
	if s.known && s.bytes > 0 && counts.CodedBlocks > 0 {
		spans = append(spans, tone.Good.Of(text.Size(s.bytes)+" saved"))
	}
	return joined(append(spans, counted(tone.Accent, counts.Converting, "to convert"))...)
}
