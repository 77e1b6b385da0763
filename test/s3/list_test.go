package s3

import (
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"dfsctl/wire/client"
)

// list pages through a bucket, and returns its keys and common prefixes. Each page is sorted by itself.
func (c *caller) list(v2 bool, prefix, delimiter, after string, size int) (all []string) {
	c.t.Helper()
	query := url.Values{"prefix": {prefix}, "delimiter": {delimiter}, "max-keys": {strconv.Itoa(size)}, "encoding-type": {"url"}}
	if v2 {
		query["list-type"], query["start-after"] = []string{"2"}, []string{after}
	} else {
		query.Set("marker", after)
	}
	decoded := func(text string) string {
		text, err := url.QueryUnescape(text)
		check(c.t, err)
		return text
	}
	for {
		var page struct {
			Keys                              []string `xml:"Contents>Key"`
			Groups                            []string `xml:"CommonPrefixes>Prefix"`
			IsTruncated                       bool
			NextMarker, NextContinuationToken string
		}
		c.do("GET /b?"+query.Encode(), "").into(&page)
		listed := slices.Concat(page.Keys, page.Groups)
		for i := range listed {
			listed[i] = decoded(listed[i])
		}
		if !slices.IsSorted(listed[:len(page.Keys)]) || len(listed) > size || page.IsTruncated && len(listed) < size || len(listed) == 0 && len(all) > 0 || len(all) > 1000 {
			c.t.Fatalf("%v: a page has %q", query, listed)
		}
		if all = append(all, slices.Sorted(slices.Values(listed))...); !page.IsTruncated {
			return all
		} else if v2 {
			query.Set("continuation-token", page.NextContinuationToken)
		} else {
			query.Set("marker", decoded(page.NextMarker))
		}
	}
}

func TestListingsAreThoseOfASortedModel(t *testing.T) {
	_, ann := start(t)
	rng := rand.New(rand.NewPCG(1, 2))
	text := func(most int) (text string) {
		for range rng.IntN(most + 1) {
			text += []string{"a", "a", "a", "/", "/", "-", "+", "0", "é"}[rng.IntN(9)]
		}
		return text
	}
	var keys []string
	for range 250 {
		if key := "a"[:rng.IntN(2)] + text(5); key != "" && ann.do("PUT /b/"+key, "").outcome == "200" && !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
		if len(keys) > 0 && rng.IntN(6) == 0 {
			i := rng.IntN(len(keys))
			ann.do("DELETE /b/"+keys[i], "").want("204")
			keys = slices.Delete(keys, i, i+1)
		}
	}
	if slices.Sort(keys); len(keys) < 40 {
		t.Fatalf("only %q were stored", keys)
	}
	for i := range 200 {
		prefix, delimiter, after, size := text(2), []string{"", "/", text(2)}[i%3], text(4*rng.IntN(2)), 1+rng.IntN(12)
		var want []string
		for _, key := range keys {
			rest, found := strings.CutPrefix(key, prefix)
			if before, _, grouped := strings.Cut(rest, delimiter); grouped && delimiter != "" {
				key = prefix + before + delimiter
			}
			if found && key > after {
				want = append(want, key)
			}
		}
		if got, want := ann.list(i%2 == 0, prefix, delimiter, after, size), slices.Compact(want); !slices.Equal(got, want) {
			t.Fatalf("prefix %q, delimiter %q, after %q, in pages of %d:\n got %q\nwant %q", prefix, delimiter, after, size, got, want)
		}
	}
	ann.do("POST /b?delete", "<Delete><Object><Key>"+strings.Join(keys, "</Key></Object><Object><Key>")+"</Key></Object></Delete>").want("200")
	if left := ann.list(true, "", "", "", 10); len(left) > 0 {
		t.Fatalf("%q are left", left)
	}
}

func TestAListingLeavesOutLinksAndNothingElse(t *testing.T) {
	s, ann := start(t)
	ann.do("PUT /b/d/f", "text").want("200")
	check(t, s.admin.Symlink(t.Context(), "d", "/b/link", client.SymlinkOptions{}))
	check(t, s.admin.Mkdir(t.Context(), "/b/empty", 0o755))
	if got := append(ann.list(true, "", "", "", 9), ann.list(true, "link/", "", "", 9)...); !slices.Equal(got, []string{"d/f", "empty/", "link/f"}) {
		t.Fatalf("got %q", got)
	}
	ann.do("GET /b/link/f", "").is("text")
	s.chmod("/b/empty", 0o700)
	ann.do("GET /b", "").want("AccessDenied")
	ann.do("GET /b?delimiter=/", "").want("200")
}
