package hadoop

import "dfsctl/wire"

type serverDefaults struct {
	BlockSize      int64 `pb:"1"`
	ChunkSize      int   `pb:"2"`
	PacketSize     int   `pb:"3"`
	Replication    int   `pb:"4"`
	FileBufferSize int   `pb:"5"`
	TrashMinutes   int64 `pb:"7"`
	ChecksumType   int   `pb:"8"`
	// KeyProvider is empty, so that a client does not ask for each path's encryption zone.
	KeyProvider string `pb:"9"`
}

func (s *session) getServerDefaults(*empty) (just[serverDefaults], error) {
	d, err := s.fs().Defaults(s.ctx)
	return justOf(serverDefaults{
		BlockSize: d.BlockSize, ChunkSize: d.BytesPerChecksum, PacketSize: d.WritePacketSize, Replication: d.Replication,
		FileBufferSize: d.FileBufferSize, TrashMinutes: d.TrashMinutes, ChecksumType: d.ChecksumType,
	}, err)
}

type fsStats struct {
	Capacity  int64 `pb:"1"`
	Used      int64 `pb:"2"`
	Remaining int64 `pb:"3"`
	// A token does not show the health of blocks, so these are -1, which is HDFS's mark for a figure that it lacks.
	UnderReplicated int64 `pb:"4"`
	Corrupt         int64 `pb:"5"`
	Missing         int64 `pb:"6"`
}

func (s *session) getFsStats(*empty) (fsStats, error) {
	space, err := s.fs().Space(s.ctx)
	return fsStats{space.Capacity, space.Used, space.Available, -1, -1, -1}, err
}

func (s *session) setSafeMode(action *just[int32]) (just[bool], error) {
	const get = 3
	if action.Value != get {
		return just[bool]{}, wire.Denied.Errorf("Permission denied: no token can change safe mode; use `dfsctl safemode`")
	}
	return justOf(s.fs().InSafeMode(s.ctx))
}

// renewDelegationToken tells when the caller's token ends. No token can be prolonged.
func (s *session) renewDelegationToken(*empty) (just[wire.Time], error) {
	return justOf(s.caller.Expires, nil)
}
