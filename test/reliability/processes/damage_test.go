//go:build linux

package processes

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	blockFile = regexp.MustCompile(`/blk_\d+$`)
	metaFile  = regexp.MustCompile(`/blk_\d+_\d+\.meta$`)
	packFile  = regexp.MustCompile(`/pack_\d+$`)
	indexFile = regexp.MustCompile(`/pack_\d+\.index$`)
	imageFile = regexp.MustCompile(`/current/fsimage_\d+$`)
)

// harm damages a file of that size, and says how.
type harm func(path string, size int64, random *rand.Rand) (string, error)

func flipBit(path string, _ int64, random *rand.Rand) (string, error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	used := len(strings.TrimRight(string(data), "\x00")) // a pack ends with room for more
	if err != nil || used == 0 {
		return "", err
	}
	at := random.IntN(used)
	_, err = file.WriteAt([]byte{data[at] ^ 1<<random.IntN(8)}, int64(at))
	return fmt.Sprintf("flipped at %d", at), err
}

func cutShort(path string, size int64, random *rand.Rand) (string, error) {
	length := random.Int64N(size)
	return fmt.Sprintf("cut from %d to %d", size, length), os.Truncate(path, length)
}

func lose(path string, _ int64, _ *rand.Rand) (string, error) { return "removed", os.Remove(path) }

// filesOf lists, in order, the node's files of one kind that are not empty.
func filesOf(n *node, kind *regexp.Regexp) (paths []string, sizes map[string]int64) {
	sizes = filesIn(n.dir)
	maps.DeleteFunc(sizes, func(path string, size int64) bool { return size == 0 || !kind.MatchString(path) })
	return slices.Sorted(maps.Keys(sizes)), sizes
}

func (s *saboteur) apply(h harm, n *node, path string, size int64, random *rand.Rand) string {
	how, err := h(path, size, random)
	if errors.Is(err, fs.ErrNotExist) || err == nil && how == "" {
		return ""
	}
	must(s.t, err)
	return fmt.Sprintf("%s's %s %s; ", n, filepath.Base(path), how)
}

// damage harms one of the victim's files of each kind.
func (s *saboteur) damage(random *rand.Rand, harms []harm, kinds ...*regexp.Regexp) (what string) {
	for _, kind := range kinds {
		if paths, sizes := filesOf(s.victim, kind); len(paths) > 0 {
			path := pick(random, paths)
			what += s.apply(pick(random, harms), s.victim, path, sizes[path], random)
		}
	}
	return what
}

var anyHarm = []harm{flipBit, flipBit, cutShort, lose}

// damageInUse removes no pack: the node would go on reading it, and the loss would show only in a later round.
func (s *saboteur) damageInUse(_ context.Context, random *rand.Rand) (string, func()) {
	return s.damage(random, anyHarm, blockFile, metaFile) + s.damage(random, []harm{flipBit}, packFile, packFile, indexFile), func() {}
}

func (s *saboteur) damageAtRest(_ context.Context, random *rand.Rand) (string, func()) {
	_, end := killFor(s.victim)
	return s.damage(random, anyHarm, blockFile, metaFile, packFile, indexFile), end
}

// damageImage spoils a NameNode's newest image, if there is an older one to start from.
func (s *saboteur) damageImage(_ context.Context, random *rand.Rand) (what string, end func()) {
	n := pick(random, s.nameNodes)
	_, end = killFor(n)
	if paths, sizes := filesOf(n, imageFile); len(paths) > 1 {
		newest := paths[len(paths)-1]
		what = s.apply(pick(random, []harm{flipBit, cutShort}), n, newest, sizes[newest], random)
	}
	return what, end
}
