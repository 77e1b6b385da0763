package hdfs

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dfsctl/cli/internal/hadoopconf"
	"dfsctl/cli/shell"
)

// settingOf names the setting that stands for each of Hadoop's.
var settingOf = map[string]string{
	"dfs.replication":   "replication",
	"dfs.blocksize":     "block_size",
	"dfs.block.size":    "block_size",
	"dfs.hosts.exclude": "exclude_file",
	umaskProperty:       "umask",
}

// jobOptions are the generic options that concern only jobs, and that Hadoop's shell passes over too.
var jobOptions = []string{"-jt", "-files", "-libjars", "-archives", "-tokenCacheFile"}

// properties are what the generic options have said. Of two values the later counts.
type properties struct {
	assignments []string
	defaultFS   string
}

// takeGenericOptions obeys the options that every Hadoop tool takes before its own, and returns what follows them.
func (c *call) takeGenericOptions(args []string) (rest []string, err error) {
	var typed properties
	site := hadoopconf.New(c.Getenv)
	if err := c.readConfigDir(site); err != nil {
		return nil, err
	}
	var urls []string // checking one reads the settings, so it waits for the last -D
	for len(args) > 0 {
		if property, glued := strings.CutPrefix(args[0], "-D"); glued && property != "" {
			args = slices.Concat([]string{"-D", property}, args[1:])
		}
		if !slices.Contains([]string{"-D", "-fs", "-ns", "-conf"}, args[0]) && !slices.Contains(jobOptions, args[0]) {
			break
		}
		if len(args) == 1 {
			return nil, shell.Usagef("%s needs a value", args[0])
		} else if args[1] == "" {
			return nil, shell.ErrEmpty(args[0])
		}
		switch value := args[1]; args[0] {
		case "-D":
			if key, value, _ := strings.Cut(value, "="); !typed.set(key, value) {
				c.Warnf("-D %s has no effect here", key)
			}
		case "-fs":
			urls = append(urls, value)
		case "-ns":
			urls = append(urls, "hdfs://"+value)
		case "-conf":
			if err := site.ReadFile(value); err != nil {
				return nil, shell.Usage(err)
			}
		}
		args = args[2:]
	}
	files := propertiesOf(site)
	c.Assignments = slices.Concat(files.assignments, c.Assignments, typed.assignments)
	if url := cmp.Or(typed.defaultFS, files.defaultFS); url != "" && len(urls) == 0 {
		urls = append(urls, url)
	}
	for _, url := range urls {
		if err := c.checkURL(url); err != nil {
			return nil, err
		}
	}
	return args, nil
}

// readConfigDir takes a directory after --config for Hadoop's. Its client.toml, if it has one, stands for the FILE of dfsctl's own flag.
func (c *call) readConfigDir(site *hadoopconf.Conf) error {
	dir := c.ConfigFile
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil //nolint:nilerr // it is read as a file, which says what is wrong
	}
	c.ConfigFile = filepath.Join(dir, "client.toml")
	if _, err := os.Stat(c.ConfigFile); errors.Is(err, fs.ErrNotExist) {
		c.ConfigFile = ""
	}
	err := site.ReadDir(dir)
	if c.ConfigFile == "" && site.Dir == "" {
		return shell.Usagef("`%s': the directory has no client.toml, core-site.xml or hdfs-site.xml", dir)
	}
	return shell.Usage(err)
}

// propertiesOf takes from Hadoop's files the properties that mean something here.
func propertiesOf(site *hadoopconf.Conf) properties {
	p := properties{defaultFS: site.Get("fs.defaultFS")}
	for _, key := range slices.Sorted(maps.Keys(settingOf)) {
		if value := site.Get(key); value != "" {
			p.set(key, value)
		}
	}
	return p
}

// set reports whether the property means something here.
func (p *properties) set(key, value string) bool {
	switch key {
	case "fs.defaultFS", "fs.default.name":
		p.defaultFS = value
		return true
	case "dfs.checksum.combine.mode":
		return value == "COMPOSITE_CRC" // the only kind that there is
	case umaskProperty:
		value = octalUmask(value)
	}
	setting, known := settingOf[key]
	if known {
		p.assignments = append(p.assignments, setting+"="+value)
	}
	return known
}

// checkURL refuses the name of any cluster but the configured one.
func (c *call) checkURL(url string) error {
	if !strings.Contains(url, "://") {
		url = "hdfs://" + url
	}
	_, err := c.StripURL(url)
	return err
}
