package token

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"dfsctl/cli/internal/settings"
	"dfsctl/cli/shell"
	"dfsctl/node/disk"
	"dfsctl/node/gateway/hadoop"
	"dfsctl/node/gateway/hadooptoken"
	"dfsctl/tui/text"
	"dfsctl/wire"
)

const (
	tokenFile = "token"
	coreSite  = "core-site.xml"
	// siteStart marks a folder as this command's.
	siteStart = `<?xml version="1.0"?>` + "\n<!-- Written by dfsctl token issue, which keeps your changes. -->\n<configuration>\n"
)

// logging keeps Hadoop's shell from warning, at each start, that it has no such file.
const logging = `log4j.rootLogger=WARN,stderr
log4j.appender.stderr=org.apache.log4j.ConsoleAppender
log4j.appender.stderr.target=System.err
log4j.appender.stderr.layout=org.apache.log4j.PatternLayout
log4j.appender.stderr.layout.ConversionPattern=%d %p %c{1}: %m%n
log4j.logger.org.apache.hadoop.util.NativeCodeLoader=ERROR
`

// property takes only values that need no escaping.
func property[Value any](name string, value Value) string {
	return fmt.Sprintf("  <property><name>%s</name><value>%v</value></property>\n", name, value)
}

func defaultFS(address string) string { return property("fs.defaultFS", "hdfs://"+address) }

// hadoopFiles are the settings with which Hadoop's client behaves as the cluster's own does.
func hadoopFiles(user, address string, policy *wire.Policy, umask wire.Umask) map[string]string {
	const end = "</configuration>\n"
	return map[string]string{
		coreSite: siteStart + defaultFS(address) + property("fs.permissions.umask-mode", fmt.Sprintf("%03o", uint32(umask.Bits()))) +
			property("ipc.client.tcpnodelay", true) + end,
		"hdfs-site.xml": siteStart + property("dfs.replication", policy.Replication) +
			property("dfs.blocksize", policy.BlockSize-policy.BlockSize%wire.ChunkSize) +
			property("dfs.checksum.combine.mode", "COMPOSITE_CRC") + property("dfs.bytes-per-checksum", wire.ChunkSize) +
			property("dfs.client.write.max-packets-in-flight", hadoop.Window) + property("dfs.client.socketcache.capacity", 64) +
			property("dfs.client.use.datanode.hostname", false) + end,
		"log4j.properties": logging,
		// The token decides who the user is, but Hadoop takes the home directory from this name.
		"hadoop-env.sh": "export HADOOP_USER_NAME=" + text.Quote(user) + "\n",
	}
}

// issueHadoopConf makes a folder that makes the cluster Hadoop's default file system, or renews the token in one.
func (o *issueOptions) issueHadoopConf(j *shell.Job) error {
	conf, err := j.Settings()
	if err != nil {
		return err
	}
	if conf.HDFSListen != settings.Off && !j.Given("hdfs") {
		o.hdfs = conf.HDFSListen
	}
	address, err := settings.ParseHDFSAddress(o.hdfs)
	if err != nil {
		return shell.Usagef("--hdfs: %w", err)
	}
	dir, err := filepath.Abs(o.conf)
	if err = cmp.Or(err, o.checkFolder(dir, address)); err != nil {
		return err
	}
	policy, _, err := j.DFS.Policy(j.Ctx)
	if err != nil {
		return err
	}
	umask, err := j.DFS.Umask(j.Ctx)
	if err != nil {
		return err
	}
	// The folder comes first, so that no token is issued that has nowhere to go.
	if err := writeMissing(dir, hadoopFiles(o.holder.User, address, &policy, umask)); err != nil {
		return err
	}
	issued, _, err := j.DFS.IssueSigningToken(j.Ctx, o.holder, o.life)
	if err != nil {
		return err
	}
	_, port, _ := net.SplitHostPort(address)
	if err := disk.WriteFile(disk.OS{}, filepath.Join(dir, tokenFile), hadooptoken.HDFSFile(issued, []string{address, "localhost:" + port})); err != nil {
		return err
	}
	if shown := describe(issued.AccessToken); j.JSON {
		j.PrintJSON(shown)
	} else {
		j.Infof("Wrote the token %s of %s to %s, for hdfs://%s. It expires at %s. To use it:", shown.ID, shown.User, text.Quote(o.conf), address, shown.Expires.Format(time.DateTime))
		j.Infof("  export HADOOP_CONF_DIR=%s HADOOP_TOKEN_FILE_LOCATION=%s HADOOP_USER_NAME=%s",
			text.Quote(dir), text.Quote(filepath.Join(dir, tokenFile)), text.Quote(shown.User))
	}
	return nil
}

// checkFolder takes one that is missing or empty, or that this command wrote for the same user and address.
func (o *issueOptions) checkFolder(dir, address string) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return nil
	} else if err != nil {
		return err
	}
	site, _ := os.ReadFile(filepath.Join(dir, coreSite)) // without it, the folder is not ours
	token, err := os.ReadFile(filepath.Join(dir, tokenFile))
	switch {
	case !bytes.Contains(site, []byte("Written by dfsctl token issue")):
		return wire.Exists.Errorf("it holds other files, such as %s; give a new folder", text.Quote(entries[0].Name())).At(o.conf)
	case !bytes.Contains(site, []byte(">hdfs://"+address+"<")):
		return wire.Exists.Errorf("it is not for hdfs://%s; give its address with --hdfs, or a new folder", address).At(o.conf)
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil && !hadooptoken.IsFileOf(token, o.holder.User):
		return wire.Exists.Errorf("its token is not one of %s; give a new folder", o.holder.User).At(o.conf)
	}
	return err
}

// writeMissing begins with the file that marks the folder, so that an interrupted run can be repeated.
func writeMissing(dir string, files map[string]string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// Whoever can write there could replace hadoop-env.sh, which Hadoop runs.
	if info, err := os.Stat(dir); err != nil {
		return err
	} else if info.Mode()&0o022 != 0 {
		if err := os.Chmod(dir, info.Mode()&^0o022); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		file := filepath.Join(dir, name)
		if _, err := os.Lstat(file); err == nil {
			continue
		}
		if err := disk.WriteFile(disk.OS{}, file, []byte(files[name])); err != nil {
			return err
		}
	}
	return nil
}
