package sasl

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// JAAS is a Java login configuration, by section:
//
//	Server {
//	    org.apache.zookeeper.server.auth.DigestLoginModule required
//	    user_ann="secret";
//	};
type JAAS map[string][]module

type module struct {
	class   string
	options map[string]string
}

// options returns a section's options, if its modules are such as only hold passwords.
func (j JAAS) options(section string) (map[string]string, error) {
	if len(j[section]) == 0 {
		return nil, fmt.Errorf("there is no section %s", section)
	}
	all := map[string]string{}
	for _, m := range j[section] {
		// Kafka's guides put its PlainLoginModule here, and Apache reads the users from that as well.
		if !strings.HasSuffix(m.class, ".DigestLoginModule") && !strings.HasSuffix(m.class, ".PlainLoginModule") {
			return nil, fmt.Errorf("section %s uses %s, and zkpeer supports only DigestLoginModule", section, m.class)
		}
		for name, value := range m.options {
			if strings.Contains(value, "${") {
				return nil, fmt.Errorf("section %s: %s refers to a Java property, and zkpeer has none", section, name)
			}
			all[name] = value
		}
	}
	return all, nil
}

// Users returns the passwords in a section's user_NAME options.
func (j JAAS) Users(section string) (map[string]string, error) {
	options, err := j.options(section)
	users := map[string]string{}
	for name, password := range options {
		if user, ok := strings.CutPrefix(name, "user_"); ok {
			users[user] = password
		}
	}
	return users, err
}

// Login returns a section's username and password options.
func (j JAAS) Login(section string) (Login, error) {
	options, err := j.options(section)
	login := Login{options["username"], options["password"]}
	if err == nil && (login.User == "" || login.Password == "") {
		err = fmt.Errorf("section %s needs a username and a password", section)
	}
	return login, err
}

// ParseJAAS reads a login configuration. An error gives a line's number and never its text.
func ParseJAAS(text string) (JAAS, error) {
	p, sections := &parser{text: text}, JAAS{}
	for p.advance(); p.token != ""; {
		name := p.value("a section's name")
		if _, twice := sections[name]; twice {
			p.fail("a section that has not come before")
		}
		p.expect("{")
		for sections[name] = nil; p.err == nil && p.token != "}"; {
			sections[name] = append(sections[name], p.module())
		}
		p.expect("}")
		p.expect(";")
	}
	return sections, p.err
}

var (
	jaasBlank  = regexp.MustCompile(`^(?:[\s\x{a0}]+|//.*|(?s:/\*.*?\*/))*`)
	jaasToken  = regexp.MustCompile(`^(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[\pL\pN$_*.-]+|.)`)
	jaasWord   = regexp.MustCompile(`^[\pL\pN$_*.-]`)
	jaasEscape = regexp.MustCompile(`\\(?:[0-3][0-7]{2}|[0-7]{1,2}|.)`)
)

// parser has an empty token at the end of the text, and after the first error.
type parser struct {
	text       string
	token      string
	start, end int
	err        error
}

func (p *parser) advance() {
	if p.err == nil {
		p.start = p.end + len(jaasBlank.FindString(p.text[p.end:]))
		p.token = jaasToken.FindString(p.text[p.start:])
		p.end = p.start + len(p.token)
	}
}

func (p *parser) fail(wanted string) {
	if p.err == nil {
		p.token, p.err = "", fmt.Errorf("line %d: want %s", 1+strings.Count(p.text[:p.start], "\n"), wanted)
	}
}

func (p *parser) expect(mark string) {
	if p.token != mark {
		p.fail(strconv.Quote(mark))
	}
	p.advance()
}

func (p *parser) value(what string) string {
	defer p.advance()
	if len(p.token) > 1 && (p.token[0] == '"' || p.token[0] == '\'') {
		return jaasEscape.ReplaceAllStringFunc(p.token[1:len(p.token)-1], unescape)
	} else if !jaasWord.MatchString(p.token) {
		p.fail(what)
	}
	return p.token
}

func (p *parser) module() module {
	m := module{class: p.value("a login module's class"), options: map[string]string{}}
	if !slices.Contains([]string{"required", "requisite", "sufficient", "optional"}, strings.ToLower(p.token)) {
		p.fail(`a flag, such as "required"`)
	}
	for p.advance(); p.err == nil && p.token != ";"; {
		name := p.value(`an option or ";"`)
		p.expect("=")
		m.options[name] = p.value("a value in double quotes")
	}
	p.expect(";")
	return m
}

// unescape follows Java's StreamTokenizer.
func unescape(escape string) string {
	if code, err := strconv.ParseUint(escape[1:], 8, 8); err == nil {
		return string(rune(code))
	}
	if i := strings.Index("abfnrtv", escape[1:]); i >= 0 {
		return "\a\b\f\n\r\t\v"[i : i+1]
	}
	return escape[1:]
}
