# Turns a program's --help into a manual page. Give it name, summary and version.
function roff(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	gsub(/'/, "\\(aq", text)
	gsub(/`/, "\\(ga", text)
	return "\\&" text
}

BEGIN {
	printf ".TH %s 1 \"\" \"tracewax %s\" \"tracewax manual\"\n", toupper(name), version
	printf ".SH NAME\n%s \\- %s\n.SH SYNOPSIS\n.nf\n", name, summary
	part = "usage"
}

part == "usage" && /^$/ { print ".fi\n.SH DESCRIPTION"; part = "text"; next }
part == "usage" { print roff(substr($0, 8)); next }
/^$/ { print part == "Examples:" ? ".fi\n.PP" : ".PP"; part = "text"; next }
/^[A-Z][a-z]+:$/ {
	part = $0
	print ".SH " toupper(substr($0, 1, length($0) - 1))
	if (part == "Examples:")
		print ".nf"
	next
}
part == "Examples:" { print roff(substr($0, 3)); next }
part != "text" && match(substr($0, 3), /  +/) {
	print ".TP\n.B " roff(substr($0, 3, RSTART - 1)) "\n" roff(substr($0, RSTART + RLENGTH + 2))
	next
}
# A line that is laid out in columns keeps its break.
/  / { print ".br" }
{ print roff($0) }

END {
	print ".fi\n.SH SEE ALSO"
	if (name == "tracewax")
		print "Each command has a page, such as\n.BR tracewax\\-import (1)."
	else
		print ".BR tracewax (1)."
	print "The manual's other pages are in share/doc/tracewax."
}
