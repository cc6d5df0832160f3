package wire

import "strings"

// permissionLetters are in the order of their bits.
const permissionLetters = "rwcda"

// Letters spells the permissions as zkCli does.
func (p Perms) Letters() string {
	return strings.Map(func(letter rune) rune {
		if p&(1<<strings.IndexRune(permissionLetters, letter)) == 0 {
			return -1
		}
		return letter
	}, "cdrwa")
}

// ParsePerms is the inverse of [Perms.Letters], and takes the letters in any order. There must be at least one.
func ParsePerms(letters string) (perms Perms, ok bool) {
	for _, letter := range letters {
		bit := strings.IndexRune(permissionLetters, letter)
		if bit < 0 {
			return 0, false
		}
		perms |= 1 << bit
	}
	return perms, perms != 0
}
