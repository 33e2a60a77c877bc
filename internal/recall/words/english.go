package words

import (
	"strings"
	"sync"

	"github.com/kljensen/snowball/english"
)

// Stem reduces a word in lower case to the term that all its forms share.
func Stem(word string) string {
	if base, ok := irregular()[word]; ok {
		word = base
	}
	if strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return word
	}
	return english.Stem(word, true)
}

// IsStop reports whether a word in lower case is too common to search for.
func IsStop(word string) bool { return stops()[word] }

// Set returns the words of a list, as a set that is made at its first use.
func Set(list string) func() map[string]bool {
	return sync.OnceValue(func() map[string]bool {
		set := map[string]bool{}
		for word := range strings.FieldsSeq(list) {
			set[word] = true
		}
		return set
	})
}

var stops = Set(`a an the this that these those some any each both such other another
	i me my mine myself we us our ours ourselves you your yours yourself he him his himself she her hers herself
	it its itself they them their theirs themselves
	am is are was were be been being have has had having do does did doing
	can could will would shall should may might must
	s t d m ll re ve don didn doesn isn aren wasn weren hasn haven hadn wouldn couldn shouldn
	what which who whom whose when where why how
	and or but nor if so than then as because while
	of in on at to for from by with about into onto over through during
	not no there here also too very just`)

// irregular maps the forms that no suffix rule reaches to their base.
var irregular = sync.OnceValue(func() map[string]string {
	bases := map[string]string{}
	for forms := range strings.FieldsSeq(`become,became begin,began,begun break,broke,broken bring,brought build,built buy,bought
		catch,caught choose,chose,chosen come,came deal,dealt dig,dug draw,drew,drawn drink,drank drive,drove,driven eat,ate,eaten
		fall,fell,fallen feed,fed feel,felt fight,fought find,found fly,flew,flown forbid,forbade,forbidden forget,forgot,forgotten
		freeze,froze,frozen get,got,gotten give,gave,given go,went,gone,goes grow,grew,grown hang,hung hear,heard hide,hid,hidden
		hold,held keep,kept know,knew,known lead,led learn,learnt lose,lost make,made mean,meant meet,met pay,paid
		rebuild,rebuilt rewrite,rewrote,rewritten ride,rode,ridden run,ran say,said see,saw,seen seek,sought sell,sold send,sent
		show,shown sing,sang,sung sit,sat sleep,slept speak,spoke,spoken spend,spent stand,stood steal,stole,stolen swim,swam
		take,took,taken teach,taught tell,told think,thought throw,threw,thrown understand,understood wake,woke,woken
		wear,wore,worn win,won write,wrote,written
		child,children foot,feet index,indices man,men mouse,mice person,people tooth,teeth woman,women`) {
		base, rest, _ := strings.Cut(forms, ",")
		for form := range strings.SplitSeq(rest, ",") {
			bases[form] = base
		}
	}
	return bases
})
