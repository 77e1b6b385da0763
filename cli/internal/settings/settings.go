package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"dfsctl/wire"
)

// The default ports, which are HDFS's.
const (
	NameNodePort     = "8020"
	NameNodeHTTPPort = "9870"
	DataNodePort     = "9866"
	DataNodeHTTPPort = "9864"

	JournalNodePort        = "8485"
	JournalNodeHTTPPort    = "8480"
	CheckpointNodePort     = "50100"
	CheckpointNodeHTTPPort = "9868"
	GatewayPort            = "14000"
	GatewayHTTPPort        = "14001"
)

// Loopback is the host on which nodes listen by default.
const Loopback = "127.0.0.1"

// CommandLine is the source of a value that an assignment gave.
const CommandLine = "--set"

// Settings is what one node or user runs with. Keys gives the meaning of each field.
type Settings struct {
	// File is the file that was read, if any.
	File string

	Cluster      string
	NameNodes    []string
	Credentials  string
	ShortCircuit bool
	ExcludeFile  string

	Name           wire.NodeName
	Listen         string
	Advertise      string
	HTTP           string
	HDFSListen     string
	Profiling      bool
	LogLevel       string
	LogFormat      string
	PIDFile        string
	Dir            string
	TopologyScript string
	MemoryLimit    int64
	FenceCommand   string
	Volumes        []string
	Rack           string
	Tier           wire.Tier
	VolumeCapacity int64
	VolumeReserve  int64

	Policy wire.Policy

	sources map[string]string
}

// Default returns the settings that hold when nothing is configured.
func Default() *Settings {
	return &Settings{
		ShortCircuit:  true,
		HDFSListen:    DefaultHDFSListen,
		LogLevel:      "info",
		LogFormat:     "text",
		Rack:          "/default-rack",
		Tier:          wire.DefaultTier,
		VolumeReserve: auto,
		Policy:        wire.DefaultPolicy(),
		sources:       map[string]string{},
	}
}

// Load reads file, unless it is "", applies assignments over it, and checks the result.
func Load(file string, assignments []string) (*Settings, error) {
	s := Default()
	if file != "" {
		if err := s.read(file); err != nil {
			return nil, err
		}
	}
	if err := s.Assign(assignments); err != nil {
		return nil, err
	}
	return s, s.Check()
}

// Assign applies KEY=VALUE assignments from the command line.
func (s *Settings) Assign(assignments []string) error { return s.AssignIn(".", assignments) }

// AssignIn is Assign with relative paths starting at dir.
func (s *Settings) AssignIn(dir string, assignments []string) error {
	for _, assignment := range assignments {
		name, value, found := strings.Cut(assignment, "=")
		if !found {
			return fmt.Errorf("%q is not of the form KEY=VALUE", assignment)
		}
		if err := s.set(name, typed{items: []string{value}}, dir, CommandLine); err != nil {
			return err
		}
	}
	return nil
}

func (s *Settings) set(name string, value typed, base, source string) error {
	key, err := s.Key(name)
	if err != nil {
		return err
	}
	if err := key.Value.set(value, base); err != nil {
		return fmt.Errorf("%s: %w", key.Name, err)
	}
	s.sources[key.Name] = source
	return nil
}

// Check reports policy that is out of range, and where it was set.
func (s *Settings) Check() error {
	err := s.Policy.Check()
	if err == nil {
		return nil
	}
	for word := range strings.FieldsSeq(err.Error()) {
		if s.IsSet(word) {
			return fmt.Errorf("%s: %w", s.Source(word), err)
		}
	}
	return err
}

// IsSet reports whether a file or the command line gave the key a value.
func (s *Settings) IsSet(key string) bool { return s.sources[key] != "" }

// Source says where a key's value came from: FILE:LINE, CommandLine or "default".
func (s *Settings) Source(key string) string {
	if !s.IsSet(key) {
		return "default"
	}
	return s.sources[key]
}

// Assigned lists the keys that the command line gave a value.
func (s *Settings) Assigned() []Key {
	return slices.DeleteFunc(s.Keys(), func(key Key) bool { return s.sources[key.Name] != CommandLine })
}

// ChangedSince lists the keys whose values differ from those in earlier.
func (s *Settings) ChangedSince(earlier *Settings) (changed []Key) {
	before := earlier.Keys()
	for i, key := range s.Keys() {
		if key.Value.String() != before[i].Value.String() {
			changed = append(changed, key)
		}
	}
	return changed
}

// Require returns an error that says how to give the first of keys that has no value.
func (s *Settings) Require(keys ...string) error {
	for _, key := range keys {
		switch {
		case s.IsSet(key):
		case s.File == "" && len(s.sources) == 0:
			return errors.New("no configuration found; run `dfsctl local start` for a cluster on this machine, " +
				"or name a file with --config FILE or DFSCTL_CONFIG")
		case s.File == "":
			return fmt.Errorf("%s is not set; name a file with --config FILE, or give --set %[1]s=VALUE", key)
		default:
			return fmt.Errorf("%s does not set %s; add it there, or give --set %[2]s=VALUE", s.File, key)
		}
	}
	return nil
}
