package storage

import (
	"cmp"
	"strings"

	"dfsctl/cli/internal/batch"
	"dfsctl/cli/internal/storagerules"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

// ruleJSON has null for what a rule leaves to the directories above it.
type ruleJSON struct {
	Path         string     `json:"path"`
	Replication  *int       `json:"replication"`
	Code         *string    `json:"code"`
	AfterSeconds *float64   `json:"after_seconds"`
	Tier         *wire.Tier `json:"tier"`
}

func valueIf[T any](set wire.StorageFields, value T) *T {
	if set == 0 {
		return nil
	}
	return &value
}

func describeRule(path string, r wire.StorageRule) ruleJSON {
	return ruleJSON{
		path, valueIf(r.Fields&wire.StorageReplication, r.Replication), valueIf(r.Fields&wire.StorageCode, r.Code.String()),
		valueIf(r.Fields&wire.StorageAfter, r.After.Seconds()), valueIf(r.Fields&wire.StorageTier, r.Tier),
	}
}

type inForceJSON struct {
	ruleJSON
	// From has the directory that decides each field, or "" for the cluster's default.
	From map[string]string `json:"from"`
}

func describeInForce(path string, rules wire.StorageReply) inForceJSON {
	described := inForceJSON{describeRule(path, wire.StorageRule{Storage: rules.InForce(), Fields: wire.AllStorageFields}), map[string]string{}}
	for field := range wire.AllStorageFields.Each {
		described.From[field.String()] = rules.From(field)
	}
	return described
}

func get(j *batch.Job, paths []string) error {
	gap := ""
	for item := range j.Each(paths) {
		rules, err := j.DFS.Storage(j.Ctx, item.Path)
		if !j.OK(item.Shown, err) {
			continue
		}
		if j.JSON {
			j.PrintJSON(describeInForce(item.Path, rules))
			continue
		}
		rows := [][]string{{item.Shown, "VALUE", "FROM"}}
		for field := range wire.AllStorageFields.Each {
			rows = append(rows, []string{field.String(), text.StorageField(rules.InForce(), field), cmp.Or(rules.From(field), "the default")})
		}
		j.Printf("%s", gap)
		j.PrintTable(rows)
		gap = "\n"
	}
	return nil
}

type surveyJSON struct {
	Path          string `json:"path"`
	Files         int64  `json:"files"`
	Blocks        int64  `json:"blocks"`
	Bytes         int64  `json:"bytes"`
	Stored        int64  `json:"stored"`
	CodedBlocks   int64  `json:"coded_blocks"`
	CodedBytes    int64  `json:"coded_bytes"`
	Saved         int64  `json:"saved"`
	PendingBlocks int64  `json:"pending_blocks"`
	PendingBytes  int64  `json:"pending_bytes"`
	BlockedBlocks int64  `json:"blocked_blocks"`
	BlockedBytes  int64  `json:"blocked_bytes"`
	// Holdups has those that are meant too, such as blocks that are too young.
	Holdups []wire.HeldUp `json:"holdups"`
	Skipped int64         `json:"skipped"`
}

func describeSurvey(path string, s wire.StorageSurvey) surveyJSON {
	described := surveyJSON{
		Path: path, Files: s.Files, Blocks: s.Blocks, Bytes: s.Bytes, Stored: s.Stored, CodedBlocks: s.CodedBlocks, CodedBytes: s.CodedBytes, Saved: s.Saved,
		Holdups: append([]wire.HeldUp{}, s.HeldUp...), Skipped: s.Skipped,
	}
	described.PendingBlocks, described.PendingBytes = s.Sum(wire.Holdup.Pending)
	described.BlockedBlocks, described.BlockedBytes = s.Sum(wire.Holdup.Blocking)
	return described
}

type statusJSON struct {
	surveyJSON
	Rules     []ruleJSON `json:"rules"`
	Obstacles []string   `json:"obstacles"`
}

func status(j *batch.Job, args []string) error {
	typed := "/"
	if len(args) > 0 {
		typed = args[0]
	}
	top, err := j.MatchOne(typed)
	if !j.ArgumentOK(typed, err) {
		return nil
	}
	report, err := storagerules.Examine(j, top.Path)
	if j.OK(top.Shown, err) {
		printReport(j.Env, top.Path, report)
	}
	return nil
}

func printReport(env *shell.Env, path string, r storagerules.Report) {
	obstacles := append([]string{}, r.Misfits...)
	if left, _ := r.Sum(wire.Holdup.Pending); left > 0 && r.Obstacle != "" {
		obstacles = append(obstacles, r.Obstacle)
	}
	if env.JSON {
		described := statusJSON{describeSurvey(path, r.StorageSurvey), []ruleJSON{}, obstacles}
		for _, rule := range r.Rules {
			described.Rules = append(described.Rules, describeRule(rule.Dir, rule.StorageRule))
		}
		env.PrintJSON(described)
		return
	}
	printRules(env, r.Rules)
	env.Printf("\n")
	env.PrintTable(text.StorageFigures(r.StorageSurvey))
	if len(r.HeldUp)+len(obstacles) > 0 {
		env.Printf("\n")
	}
	printHoldups(env, r.StorageSurvey)
	for _, obstacle := range obstacles {
		env.Printf("Blocked: %s.\n", env.Text(obstacle))
	}
}

func printRules(env *shell.Env, rules []wire.DirectoryRule) {
	if len(rules) == 0 {
		env.Printf("No storage rule applies. Set one with `dfsctl storage set DIR`.\n")
		return
	}
	rows := [][]string{strings.Fields("REPLICATION CODE AFTER TIER PATH")}
	for _, rule := range rules {
		var row []string
		for field := range wire.AllStorageFields.Each {
			if row = append(row, "-"); rule.Fields&field != 0 {
				row[len(row)-1] = text.StorageField(rule.Storage, field)
			}
		}
		rows = append(rows, append(row, rule.Dir))
	}
	env.PrintTable(rows)
}

func printHoldups(env *shell.Env, s wire.StorageSurvey) {
	for _, held := range s.HeldUp {
		env.Printf("%s, as in %s: %s.\n", text.Blocks(held.Blocks, held.Bytes), env.Text(held.Example), text.Holdup(held.Holdup))
	}
	if s.Skipped > 0 {
		env.Warnf("left out %s that you may not list", text.Count(s.Skipped, "directory"))
	}
}

func await(j *batch.Job, paths []string) error {
	for item := range j.Each(paths) {
		s, err := storagerules.Wait(j, item.Path)
		if !j.OK(item.Shown, err) {
			continue
		}
		j.Announce(describeSurvey(item.Path, s), "Nothing is left to do in %s, which takes %s for its %s", item.Shown, text.Size(s.Stored), text.Size(s.Bytes))
		if !j.JSON && !j.Quiet {
			printHoldups(j.Env, s)
		}
	}
	return nil
}
