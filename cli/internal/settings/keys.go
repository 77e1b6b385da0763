// Package settings reads dfsctl's settings. One table of keys drives files, --set and `dfsctl config`.
package settings

import (
	"fmt"
	"strings"

	"dfsctl/cli/internal/spelling"
	"dfsctl/wire"
)

// Scope says whom a setting governs.
type Scope string

// The scopes.
const (
	// Local settings belong to the node or user whose file holds them.
	Local Scope = "local"
	// Policy is shared by a cluster. A file's policy counts only when a cluster is formatted.
	Policy Scope = "policy"
	// Preference is policy that a client may override for the files that it makes.
	Preference Scope = "preference"
)

// Key is one setting, bound to its field of a Settings.
type Key struct {
	Name    string
	Scope   Scope
	Value   Value
	Meaning string
}

// Assignment is the key and its value as --set takes them.
func (k Key) Assignment() string { return k.Name + "=" + k.Value.String() }

// Keys lists every setting.
func (s *Settings) Keys() []Key {
	p := &s.Policy
	return []Key{
		{"cluster", Local, word(&s.Cluster), "the cluster's name in dfs:// and hdfs:// URLs"},
		{"namenodes", Local, list(&s.NameNodes, parseNameNode), "the NameNodes, each as HOST:PORT, or as HOST for port 8020"},
		{"credentials", Local, folder(&s.Credentials), "the folder with ca.pem, cert.pem and key.pem"},
		{"short_circuit", Local, boolean(&s.ShortCircuit), "read blocks on the same host straight from their files"},
		{"exclude_file", Local, folder(&s.ExcludeFile), "HDFS's exclude file, which `dfsadmin -refreshNodes` reads"},
		{"name", Local, word(&s.Name), "this node's name, which must be the name in its certificate"},
		{"listen", Local, address(&s.Listen), "the address at which this node listens"},
		{"advertise", Local, address(&s.Advertise), "the address at which others reach this node, if it differs from listen"},
		{"http", Local, address(&s.HTTP), "the address at which this node serves /metrics and /healthz, without authentication"},
		{"hdfs_listen", Local, freeText(&s.HDFSListen, parseHDFSListen), "the loopback address at which a gateway serves hdfs://, or off"},
		{"profiling", Local, boolean(&s.Profiling), "also serve Go's profiles, under /debug/pprof/ at the http address"},
		{"log_level", Local, choice(&s.LogLevel, "debug", "info", "warn", "error"), "the lowest level of message that this node logs: debug, info, warn or error"},
		{"log_format", Local, choice(&s.LogFormat, "text", "json"), "how this node logs: text or json"},
		{"pid_file", Local, folder(&s.PIDFile), "a file that holds this node's process ID, locked while it runs"},
		{"dir", Local, folder(&s.Dir), "the folder for images and edits of a NameNode, JournalNode or checkpoint node"},
		{"fence_command", Local, freeText(&s.FenceCommand, verbatim), "a shell command that a NameNode runs after it takes over from an active NameNode that does not answer"},
		{"topology_script", Local, folder(&s.TopologyScript), "a program that a NameNode runs to learn the rack of a DataNode that does not set rack"},
		{"memory_limit", Local, size(&s.MemoryLimit), "the memory that a NameNode may use. At 80% of it, new files are refused. 0 means GOMEMLIMIT, or else 75% of the machine's or cgroup's memory"},
		{"volumes", Local, list(&s.Volumes, parseFolder), "a DataNode's folders for blocks, one for each disk"},
		{"rack", Local, freeText(&s.Rack, parseRack), "a DataNode's place in the network, such as /dc1/rack7"},
		{"tier", Local, scalar[wire.Tier]{&s.Tier, anywhere(wire.ParseTier), nil}, "a DataNode's class of storage, such as ssd, disk or archive"},
		{"volume_capacity", Local, size(&s.VolumeCapacity), "the most to store on each volume; 0 means the whole disk"},
		{"volume_reserve", Local, sizeOrAuto(&s.VolumeReserve), "the space to leave free on each disk. On a DataNode, auto is 1%, up to 10GiB. On a NameNode, auto is 10%, up to 256MiB, and having less starts safe mode"},

		{"block_size", Preference, size(&p.BlockSize), "the block size of new files, from 1MiB to 4GiB"},
		{"replication", Preference, integer(&p.Replication), "how many copies new files get"},
		{"umask", Preference, umask(&p.Umask), "the permissions to withhold from new files and directories, in octal, unless their directory has a default ACL"},
		{"heartbeat", Policy, duration(&p.Heartbeat), "how often DataNodes report to the NameNode"},
		{"late_after", Policy, duration(&p.LateAfter), "how long a DataNode may be silent before it is avoided; must be longer than heartbeat"},
		{"dead_after", Policy, duration(&p.DeadAfter), "how long a DataNode may be silent before it counts as dead, and its blocks are copied again; at least late_after"},
		{"lease_soft", Policy, duration(&p.LeaseSoft), "how long a writer may be silent before another may take over its file"},
		{"lease_hard", Policy, duration(&p.LeaseHard), "how long a writer may be silent before its files are closed; at least lease_soft"},
		{"safemode_threshold", Policy, fraction(&p.SafeModeThreshold), "the share of blocks that DataNodes must report before a starting NameNode leaves safe mode"},
		{"checkpoint_period", Policy, duration(&p.CheckpointPeriod), "the longest time between checkpoints, which save an image of the namespace"},
		{"checkpoint_txns", Policy, integer(&p.CheckpointTxns), "the most edits between checkpoints"},
		{"retain_txns", Policy, integer(&p.RetainTxns), "how many edits to keep from before the older of the two saved images"},
		{"scan_period", Policy, duration(&p.ScanPeriod), "how often each replica is verified"},
		{"repair_paused", Policy, boolean(&p.RepairPaused), "make no new copies of blocks that lack them"},
		{"repair_bandwidth", Policy, rate(&p.RepairBandwidth), "the bytes a second that each DataNode may receive for repair; 0 means no limit"},
		{"balancer_bandwidth", Policy, rate(&p.BalancerBandwidth), "the bytes a second that each DataNode may receive from the balancer; 0 means no limit"},
		{"trash_period", Policy, duration(&p.TrashPeriod), "how long deleted files stay in the trash; 0 turns the trash off"},
		{"token_life", Policy, duration(&p.TokenLife), "how long a block token, which lets a client read or write a block, is valid"},
		{"token_key_period", Policy, duration(&p.TokenKeyPeriod), "how often the key that signs block tokens changes; at least token_life, and at least four heartbeats"},
		{"block_transfer", Policy, choice(&p.BlockTransfer, wire.TransferTLS, wire.TransferPlain), "how block bytes travel: tls, or plain for a trusted network"},
		{"placement", Policy, choice(&p.Placement, wire.PlacementDefault, wire.PlacementClassic, wire.PlacementSpread), "where replicas go: default, classic or spread"},
		{"code_min_size", Policy, size(&p.CodeMinSize), "under an erasure code, a block smaller than this is still stored as copies; 0 means 1MiB"},
	}
}

// Key finds a setting, whatever the letter case, and with dashes for underscores.
func (s *Settings) Key(name string) (Key, error) {
	wanted := strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "-", "_")
	keys := s.Keys()
	names := make([]string, len(keys))
	for i, key := range keys {
		if key.Name == wanted {
			return key, nil
		}
		names[i] = key.Name
	}
	nearest := spelling.Nearest(wanted, names)
	if nearest == "" {
		return Key{}, fmt.Errorf("unknown setting %q; `dfsctl config` lists them all", name)
	}
	return Key{}, fmt.Errorf("unknown setting %q; did you mean %s?", name, nearest)
}
