package wire

// Calls from an administrator to a DataNode, about its volumes.
var (
	AdoptVolume  = Op[AdoptVolumeRequest, Empty]{Name: "adopt_volume", Callers: Admins}
	ForgetVolume = Op[ForgetVolumeRequest, Empty]{Name: "forget_volume", Callers: Admins, Level: Level2}
	DrainVolume  = Op[DrainVolumeRequest, Empty]{Name: "drain_volume", Callers: Admins, Level: Level2}
	// ListVolumes has the node read its settings file again.
	ListVolumes = Op[Empty, VolumeList]{Name: "list_volumes", Callers: Admins, Level: Level2}
)

// AdoptVolumeRequest has a DataNode use a folder that its settings name, and that is blank or holds a volume of its own.
type AdoptVolumeRequest struct {
	Dir string `msgpack:"dir"`
	// RootDisk allows a new volume on the root file system of a node whose other volumes are elsewhere.
	RootDisk bool `msgpack:"root_disk,omitempty" level:"2"`
}

// ForgetVolumeRequest has a DataNode give up the missing volume that was last in a folder.
type ForgetVolumeRequest struct {
	Dir string `msgpack:"dir"`
}

// DrainVolumeRequest has a DataNode move all that a volume holds to its other volumes, or stop doing so.
type DrainVolumeRequest struct {
	Dir    string `msgpack:"dir"`
	Cancel bool   `msgpack:"cancel,omitempty"`
}

// VolumeList is a DataNode's own view of its volumes.
type VolumeList struct {
	Volumes []VolumeStatus `msgpack:"volumes"`
	// Added are the folders that its settings file has gained, and that wait to be adopted.
	Added []string `msgpack:"added,omitempty"`
	// SharedDisks gives, for each volume that has no file system of its own, another volume on it, or else "/".
	SharedDisks map[string]string `msgpack:"shared_disks,omitempty"`
	// SettingsError says why the file cannot be read, if it cannot.
	SettingsError string `msgpack:"settings_error,omitempty"`
}

// VolumeGoal has a DataNode even out its volumes, for a run of the balancer.
type VolumeGoal struct {
	Run       TxID    `msgpack:"run"`
	Threshold float64 `msgpack:"threshold"`
	// Bandwidth is the goal's VolumeBandwidth.
	Bandwidth int64 `msgpack:"bandwidth,omitempty"`
}

// VolumeMoves is what a DataNode has done about VolumeGoals.
type VolumeMoves struct {
	// Bytes counts from the node's start.
	Bytes int64 `msgpack:"bytes"`
	// Obstacle says why it cannot reach the goal of Run.
	Run      TxID   `msgpack:"run,omitempty"`
	Obstacle string `msgpack:"obstacle,omitempty"`
}

// VolumeDrain is a volume that is being emptied.
type VolumeDrain struct {
	Node  NodeName `msgpack:"node" json:"node"`
	Dir   string   `msgpack:"dir" json:"dir"`
	Drain `msgpack:",inline"`
}
