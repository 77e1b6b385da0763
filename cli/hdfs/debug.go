package hdfs

const noBlockFiles = "replicas have another format; use `dfsctl fsck --verify`"

var debug = &tool{
	name: "debug", short: "Recover a lease, spelled as in HDFS",
	verbs:   []verb{{name: "recoverLease", synopsis: "-path PATH [-retries N]", run: connected(recoverLease)}},
	refused: reasons{"verify": noBlockFiles, "verifyMeta": noBlockFiles, "computeMeta": noBlockFiles, "verifyEC": "`dfsctl fsck --verify` checks the parity"},
}

// recoverLease has no use for -retries: recovery takes one step.
func recoverLease(c *call) error {
	typed := c.value("-path")
	path, err := c.Path(typed)
	if err == nil {
		_, err = c.DFS.RecoverLease(c.Ctx, path)
	}
	c.Report(typed, c.sayUnless(err, "recoverLease SUCCEEDED on %s", typed))
	return nil
}
