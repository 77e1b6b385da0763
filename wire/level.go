package wire

import (
	"cmp"
	"reflect"
	"strconv"
	"sync"
)

// Level numbers the formats and rules that a cluster uses. It is logged, and it only rises.
type Level uint8

// The levels. Each release knows its own and all earlier ones.
const (
	Level1      Level = 1 // release 0.1
	Level2      Level = 2 // release 0.2
	NewestLevel       = Level2
)

// OrFirst reads the level of a message that may come from release 0.1, which states none.
func (l Level) OrFirst() Level { return max(l, Level1) }

// Require returns an Incompatible error unless a cluster at l can do what needs another level.
func (l Level) Require(needed Level, what string) error {
	if needed <= l.OrFirst() {
		return nil
	}
	return Incompatible.Errorf("%s needs format level %d, and the cluster is at level %d; upgrade every node, then run `dfsctl upgrade finalize`",
		what, needed, l.OrFirst())
}

// Release is this program's version. A release's build sets it from the tag.
var Release = "0.2.0-dev"

// Build is what a program tells of itself when it connects or is connected to.
type Build struct {
	Release string `msgpack:"release,omitempty" json:"version"`
	// Level is the highest that it knows.
	Level Level `msgpack:"level,omitempty" json:"level"`
}

// ThisBuild describes this program.
func ThisBuild() Build { return Build{Release, NewestLevel} }

// OrFirst reads what a program said of itself. One that said nothing is release 0.1.
func (b Build) OrFirst() Build { return Build{cmp.Or(b.Release, "0.1"), b.Level.OrFirst()} }

// LevelOf returns the lowest level at which a request is understood. A field that came after level 1
// has a tag such as `level:"2"`, and counts unless it is zero. So do a path that starts at a directory's ID,
// and a mode with the setuid or setgid bit.
func LevelOf(request any) Level { return levelOf(reflect.ValueOf(request)) }

func levelOf(v reflect.Value) Level {
	level := Level1
	switch v.Kind() {
	case reflect.Pointer:
		return levelOf(v.Elem())
	case reflect.Uint16:
		if v.Type() == reflect.TypeFor[Mode]() && Mode(v.Uint())&(Setuid|Setgid) != 0 {
			return Level2
		}
	case reflect.Slice:
		if kind := v.Type().Elem().Kind(); kind == reflect.Struct || kind == reflect.Pointer {
			for i := range v.Len() {
				level = max(level, levelOf(v.Index(i)))
			}
		}
	case reflect.Struct:
		for i, field := range fieldLevels(v.Type()) {
			switch value := v.Field(i); {
			case value.IsZero():
			case field.path && startsAtDirectory(value):
				level = max(level, Level2)
			default:
				level = max(level, field.level, levelOf(value))
			}
		}
	}
	return level
}

func startsAtDirectory(paths reflect.Value) bool {
	if paths.Kind() == reflect.String {
		_, _, found := CutDirectory(paths.String())
		return found
	}
	for i := range paths.Len() {
		if startsAtDirectory(paths.Index(i)) {
			return true
		}
	}
	return false
}

type fieldLevel struct {
	level Level
	path  bool
}

var knownFieldLevels sync.Map // by reflect.Type

func fieldLevels(message reflect.Type) (fields []fieldLevel) {
	if known, ok := knownFieldLevels.Load(message); ok {
		return known.([]fieldLevel)
	}
	for field := range message.Fields() {
		fields = append(fields, fieldLevel{FieldLevel(field), IsPathField(field)})
	}
	knownFieldLevels.Store(message, fields)
	return fields
}

// FieldLevel returns the level at which a message got a field.
func FieldLevel(field reflect.StructField) Level {
	level, _ := strconv.Atoi(field.Tag.Get("level")) // a field of level 1 has no tag
	return Level(level).OrFirst()
}

// OmitOptional clears those fields of a request that a cluster at level does not have, and that have the
// tag `optional:"true"` because the call is of use without them. request points to a struct.
func OmitOptional(request any, level Level) {
	if level >= NewestLevel {
		return
	}
	if creation, ok := request.(interface{ applyUmask() }); ok && level < Level2 {
		creation.applyUmask()
	}
	for field, value := range reflect.ValueOf(request).Elem().Fields() {
		if field.Tag.Get("optional") == "true" && FieldLevel(field) > level {
			value.SetZero()
		}
	}
}
