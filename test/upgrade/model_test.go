package upgrade

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	mathrand "math/rand/v2"
	"slices"
	"sync"
)

type digest = [sha256.Size]byte

// model is what the files that will not change again must hold. It is safe for concurrent use.
type model struct {
	mu      sync.Mutex
	paths   []string // oldest first
	digests map[string]digest
}

func newModel() *model { return &model{digests: map[string]digest{}} }

// add notes a file. Nothing may change it afterwards.
func (m *model) add(path string, data []byte) {
	sum := sha256.Sum256(data)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.paths, m.digests[path] = append(m.paths, path), sum
}

// pick returns one of the latest files and one of any age, so that a reader meets what every version wrote.
func (m *model) pick() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	all := len(m.paths)
	return []string{m.paths[all-1-mathrand.IntN(min(all, 8))], m.paths[mathrand.IntN(all)]}
}

// sample returns the latest count files, and about as many spread over the older ones.
func (m *model) sample(count int) (paths []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	older := max(len(m.paths)-count, 0)
	for i := 0; i < older; i += older/count + 1 {
		paths = append(paths, m.paths[i])
	}
	return append(paths, m.paths[older:]...)
}

func (m *model) sorted() []string {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Sorted(maps.Keys(m.digests))
}

func (m *model) check(path string, data []byte) error {
	sum := sha256.Sum256(data)
	m.mu.Lock()
	defer m.mu.Unlock()
	if sum != m.digests[path] {
		return fmt.Errorf("the %d bytes read from %s are not those that were written", len(data), path)
	}
	return nil
}

func randomBytes(size int) []byte {
	data := make([]byte, size)
	rand.Read(data)
	return data
}

// eachFile gives visit the name and content of every regular file.
func eachFile(files fs.FS, visit func(name string, data []byte)) error {
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		if err == nil {
			visit(name, data)
		}
		return err
	})
}
