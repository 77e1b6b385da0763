// Package hadoopconf reads a site's core-site.xml and hdfs-site.xml as Hadoop does, and finds its NameNodes there.
package hadoopconf

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
)

// Conf is a site's configuration.
type Conf struct {
	// Dir is the folder that it was read from, or empty if there is none.
	Dir    string
	values map[string]string
	final  map[string]bool
	getenv func(string) string
}

var files = []string{"core-site.xml", "hdfs-site.xml"}

// New returns a configuration in which nothing is set yet.
func New(getenv func(string) string) *Conf {
	return &Conf{values: map[string]string{}, final: map[string]bool{}, getenv: getenv}
}

// Load reads the folder that HADOOP_CONF_DIR names, or else the first of Hadoop's usual ones that has the files.
func Load(getenv func(string) string) (*Conf, error) {
	c := New(getenv)
	if dir := getenv("HADOOP_CONF_DIR"); dir != "" {
		err := c.ReadDir(dir)
		if err == nil && c.Dir == "" {
			err = fmt.Errorf("HADOOP_CONF_DIR is %s, which has neither %s", dir, strings.Join(files, " nor "))
		}
		return c, err
	}
	if home := getenv("HADOOP_HOME"); home != "" {
		if err := c.ReadDir(filepath.Join(home, "etc/hadoop")); err != nil || c.Dir != "" {
			return c, err
		}
	}
	return c, c.ReadDir("/etc/hadoop/conf")
}

// ReadFile adds the properties of one file, and of those that it includes.
func (c *Conf) ReadFile(path string) error { return (&reader{set: c.set}).readFile(path) }

// ReadDir adds those of the site's files that dir has, and sets Dir if it has any.
func (c *Conf) ReadDir(dir string) error {
	for _, name := range files {
		path := filepath.Join(dir, name)
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		c.Dir = dir
		if err := c.ReadFile(path); err != nil {
			return err
		}
	}
	return nil
}

// renamed has the present names of keys that sites still write in the old way.
var renamed = map[string]string{"fs.default.name": "fs.defaultFS", "dfs.block.size": "dfs.blocksize"}

// set ignores an empty value, and a key that an earlier property has made final.
func (c *Conf) set(key, value string, final bool) {
	key = cmp.Or(renamed[key], key)
	if value != "" && !c.final[key] {
		c.values[key] = value
	}
	c.final[key] = c.final[key] || final
}

// Hadoop stops at 20 substitutions. These bounds end a circle, and are far above real use.
const maxSubstitutions, maxValueBytes = 200, 1 << 20

// Get returns the value of the first of keys that is set, trimmed and with its variables replaced.
// A variable that is not set stays as it is written.
func (c *Conf) Get(keys ...string) string {
	var value string
	for _, key := range keys {
		value = cmp.Or(value, c.values[key])
	}
	if strings.Contains(value, "${") {
		value = c.expand(value)
	}
	return strings.TrimSpace(value)
}

func (c *Conf) expand(value string) string {
	innermost := regexp.MustCompile(`\$\{[^}$ ]+\}`)
	for range maxSubstitutions {
		at := innermost.FindStringIndex(value)
		if at == nil || len(value) > maxValueBytes {
			break
		}
		replacement, known := c.variable(value[at[0]+2 : at[1]-1])
		if !known {
			break
		}
		value = value[:at[0]] + replacement + value[at[1]:]
	}
	return value
}

func (c *Conf) variable(name string) (value string, known bool) {
	if name, isEnv := strings.CutPrefix(name, "env."); isEnv {
		name, fallback, hasFallback := strings.Cut(name, "-")
		value = cmp.Or(c.getenv(strings.TrimSuffix(name, ":")), fallback)
		return value, value != "" || hasFallback
	}
	if name == "user.name" { // the one property of Java's that sites use
		if self, err := user.Current(); err == nil {
			return self.Username, true
		}
	}
	value, known = c.values[name]
	return value, known
}

// List returns the items of a value that has commas between them.
func (c *Conf) List(key string) (items []string) {
	for item := range strings.SplitSeq(c.Get(key), ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Is reports whether key has that value, in any letter case.
func (c *Conf) Is(key, value string) bool { return strings.EqualFold(c.Get(key), value) }
