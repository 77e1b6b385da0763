package group

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"dfsctl/cli/internal/people"
	"dfsctl/cli/internal/spelling"
	"dfsctl/cli/shell"
	"dfsctl/tui/text"
	"dfsctl/wire"
	"dfsctl/wire/client"
	"dfsctl/wire/pattern"
)

// A mistyped name must not pass for success: whoever was meant would stay in the group, or out of it.

func groupNames(g *people.Groups) (names []string) {
	for _, m := range entriesOf(g) {
		names = append(names, m.Group)
	}
	return slices.Compact(names)
}

func isKnownGroup(j *shell.Job, g *people.Groups, group string) (bool, error) {
	if slices.Contains(groupNames(g), group) {
		return true, nil
	}
	_, err := client.Query(j.Ctx, j.DFS, wire.CheckNameUsed, &wire.CheckNameUsedRequest{Name: group})
	if errors.Is(err, wire.NotFound) {
		return false, nil
	}
	return err == nil, err
}

func checkUsers(j *shell.Job, g *people.Groups, users []string) error {
	names, err := people.InCluster(j, len(g.Certified) == 0)
	if err != nil {
		return err
	}
	names = append(names, slices.Sorted(maps.Keys(g.Certified))...)
	for _, m := range g.Kept {
		names = append(names, m.User)
	}
	for _, user := range users {
		if slices.Contains(names, user) {
			continue
		}
		next := "See `dfsctl cert ls`"
		if nearest := spelling.Nearest(user, names); slices.Contains(groupNames(g), user) {
			next = "That is the name of a group. Give the group first, and then the users"
		} else if nearest != "" {
			next = "Did you mean " + nearest + "? If not, check the name"
		} else if len(g.Certified) == 0 {
			next = "Give --ca DIR to look in the authority's record"
		}
		return wire.NotFound.Errorf("no user is known as %s, so nothing was changed. %s, or give --yes to go ahead", user, next)
	}
	return nil
}

func checkAddition(j *shell.Job, g *people.Groups, group string, known bool, users []string) error {
	if err := checkUsers(j, g, users); err != nil || known {
		return err
	}
	if meant := probablyMeant(group, groupNames(g)); meant != "" {
		return wire.NotFound.Errorf("there is no group %s, so nothing was changed. Did you mean `dfsctl group add %s %s`? To make a new group, give --yes",
			group, text.Quote(meant), strings.Join(users, " "))
	}
	return nil
}

// seriesMark ends names such as team2 and team-b, which are meant to be alike.
var seriesMark = pattern.Lazy(`[-_.]?[0-9]+$|[-_.].$`)

// probablyMeant returns the group of which a new name is a slip of the fingers, or "". Making a group is ordinary work,
// so it takes only another letter case, a swap of letters, or one wrong letter, and two in a long name.
func probablyMeant(typed string, groups []string) string {
	letters := func(name string) []rune { return slices.Sorted(slices.Values([]rune(name))) }
	for _, group := range groups {
		a, b := strings.ToLower(typed), strings.ToLower(group)
		if a != b && seriesMark().ReplaceAllString(a, "") == seriesMark().ReplaceAllString(b, "") {
			continue
		}
		if distance := levenshtein.ComputeDistance(a, b); distance <= 1 || distance == 2 && (len(a) >= 8 || slices.Equal(letters(a), letters(b))) {
			return group
		}
	}
	return ""
}

func checkRemoval(j *shell.Job, g *people.Groups, group string, users []string) error {
	known, err := isKnownGroup(j, g, group)
	if err = cmp.Or(err, checkUsers(j, g, users)); err != nil {
		return err
	}
	for _, user := range users {
		groups := g.Of(user)
		_, kept := g.Kept.Find(user, group)
		_, recorded := g.Certified[user]
		next := "See `dfsctl group ls`"
		switch nearest := spelling.Nearest(group, groups); {
		case kept, slices.Contains(groups, group):
			continue
		case nearest != "":
			next = "Did you mean `dfsctl group rm " + text.Quote(nearest) + " " + user + "`? If not, check the names"
		case !recorded && known: // a certificate that cannot be seen from here may have it
			continue
		case !recorded:
			next = "Give --ca DIR to look in the authority's record"
		}
		return wire.NotFound.Errorf("%s is not known to be in the group %s, so nothing was changed. %s, or give --yes to go ahead", user, group, next)
	}
	return nil
}
