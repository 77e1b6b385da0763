package hdfs

import (
	"cmp"
	"encoding/xml"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	var files, typed properties
	if err := c.readConfigDir(&files); err != nil {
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
			if err := files.read(value); err != nil {
				return nil, shell.Usage(err)
			}
		}
		args = args[2:]
	}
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
func (c *call) readConfigDir(into *properties) error {
	dir := c.ConfigFile
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil //nolint:nilerr // it is read as a file, which says what is wrong
	}
	found := true
	if c.ConfigFile = filepath.Join(dir, "client.toml"); absent(c.ConfigFile) {
		c.ConfigFile, found = "", false
	}
	for _, name := range []string{"core-site.xml", "hdfs-site.xml"} {
		if file := filepath.Join(dir, name); !absent(file) {
			if err := into.read(file); err != nil {
				return shell.Usage(err)
			}
			found = true
		}
	}
	if !found {
		return shell.Usagef("`%s': the directory has no client.toml, core-site.xml or hdfs-site.xml", dir)
	}
	return nil
}

func absent(file string) bool {
	_, err := os.Stat(file)
	return errors.Is(err, fs.ErrNotExist)
}

// read takes the properties that mean something here from one of Hadoop's XML files.
func (p *properties) read(file string) error {
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var configuration struct {
		Properties []struct {
			Name  string `xml:"name"`
			Value string `xml:"value"`
		} `xml:"property"`
	}
	if err := xml.Unmarshal(content, &configuration); err != nil {
		return &fs.PathError{Op: "read", Path: file, Err: err}
	}
	for _, property := range configuration.Properties {
		if value := strings.TrimSpace(property.Value); value != "" {
			p.set(strings.TrimSpace(property.Name), value)
		}
	}
	return nil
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
