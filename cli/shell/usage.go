package shell

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// expected says what each of strconv's functions reads.
var expected = map[string]string{
	"Atoi": "a whole number", "ParseInt": "a whole number", "ParseUint": "a whole number from 0", "ParseFloat": "a number", "ParseBool": "true or false",
}

// plainly rewords what cobra and pflag say of a bad command line. Cobra's errors have no types, so it goes by their text.
func plainly(cmd *cobra.Command, err error) string {
	invalid, ofFlag := errors.AsType[*pflag.InvalidValueError](err)
	if number, ofNumber := errors.AsType[*strconv.NumError](err); ofFlag && ofNumber {
		if errors.Is(number, strconv.ErrRange) {
			return fmt.Sprintf("%s is out of range for --%s", number.Num, invalid.GetFlag().Name)
		}
		return fmt.Sprintf("--%s takes %s, not %q", invalid.GetFlag().Name, expected[number.Func], number.Num)
	}
	var found []string
	says := func(pattern string) bool {
		found = regexp.MustCompile(pattern).FindStringSubmatch(err.Error())
		return found != nil
	}
	switch {
	case says(`^(?:accepts|requires) \D*(\d+) .*received (\d+)$`):
		least, _ := strconv.Atoi(found[1])
		given, _ := strconv.Atoi(found[2])
		return miscounted(cmd, least, given)
	case says(`^unknown command ".*" for "`):
		return "it takes no arguments"
	case says(`^invalid argument (".*") for "[^-]`):
		return found[1] + " is not one of the choices"
	case says(`^required flag\(s\) (.*) not set$`):
		return "missing " + flagList(found[1])
	case says(`^if any flags in the group \[(.*?)\] are set they must all be set`):
		return flagList(found[1]) + " must be given together"
	case says(`none of the others can be; \[(.*?)\]`):
		return flagList(found[1]) + " cannot be given together"
	}
	return err.Error()
}

// miscounted names the missing arguments as cmd.Use does, which lists those that are required first.
func miscounted(cmd *cobra.Command, least, given int) string {
	names := strings.Fields(strings.ReplaceAll(cmd.Use, "...", ""))[1:]
	switch {
	case given >= least:
		return "too many arguments"
	case len(names) < least:
		return "too few arguments"
	}
	return "missing " + strings.Join(names[given:least], " and ")
}

func flagList(names string) string {
	return "--" + strings.Join(strings.FieldsFunc(names, func(r rune) bool { return strings.ContainsRune(`", `, r) }), " and --")
}
