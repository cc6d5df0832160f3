package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/zkensemble/zkensemble/controllers/render"
	"github.com/zkensemble/zkensemble/peer/zoocfg"
)

const redacted = "REDACTED"

var (
	// quotedOutput is where a status or an Event begins to quote a container, which may be a sidecar.
	quotedOutput = regexp.MustCompile(`(?s)(exited with status \d+:|lifecycle hook) .*`)
	// privateInLog matches, in either log format, a node's path, and a session's id, from which Apache's passwords follow.
	privateInLog = regexp.MustCompile(`( (?:path|session)=|"(?:path|session)":)("(?:[^"\\]|\\.)*"|\S*)`)
	auditLine    = regexp.MustCompile(`(?m)^.*( msg=Audit |"msg":"Audit").*\n?`)
)

// scrub blanks every place in a Kubernetes object where a person may have put a secret.
func scrub(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			scrub(item)
		}
	case map[string]any:
		delete(value, "managedFields")
		for key, field := range value {
			if entries, isMap := field.(map[string]any); isMap && (key == "annotations" || key == "config") {
				scrubEntries(key, entries)
			} else if isSensitive(value, key) {
				value[key] = redacted
			} else if text, isText := field.(string); isText {
				value[key] = quotedOutput.ReplaceAllString(text, "$1 "+redacted)
			} else {
				scrub(field)
			}
		}
	}
}

func isSensitive(object map[string]any, key string) bool {
	name, _ := object["name"].(string)
	switch key {
	case "command", "httpHeaders", "volumeAttributes", "options":
		return true
	case "args":
		return name != render.Container
	case "value": // Of a variable, and not of a toleration.
		return !slices.Contains([]string{"", "GOMEMLIMIT", "GOGC", "GOMAXPROCS"}, name)
	case "id":
		return object["scheme"] == "digest"
	case "message": // A container's last words are the end of its log, and an Event may quote a sidecar's probe.
		about, _ := object["involvedObject"].(map[string]any)
		container, _ := about["fieldPath"].(string)
		return object["exitCode"] != nil || container != "" && container != "spec.containers{"+render.Container+"}"
	default:
		return false
	}
}

func scrubEntries(field string, entries map[string]any) {
	for key, value := range entries {
		warning, err := zoocfg.Check(key, fmt.Sprint(value))
		// A key that is not known may be a secret one, misspelt.
		if field == "config" && (warning != "" || err != nil || zoocfg.IsSecret(zoocfg.CanonicalKey(key))) || field == "annotations" && !strings.HasPrefix(key, "zkensemble.io/") {
			entries[key] = redacted
		}
	}
}

func scrubMemberLog(log []byte) []byte {
	return privateInLog.ReplaceAll(auditLine.ReplaceAll(log, nil), []byte(`$1"`+redacted+`"`))
}

// linesAbout drops what the operator has logged of other ensembles, which may be other people's.
func linesAbout(log []byte, namespace, name string) (kept []byte) {
	type object struct{ Namespace, Name string }
	for line := range bytes.Lines(log) {
		var entry object
		if json.Unmarshal(line, &entry) == nil && entry == (object{namespace, name}) {
			kept = append(kept, line...)
		}
	}
	return kept
}
