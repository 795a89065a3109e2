# Reads the disassembly of the armv8 back end. Fails if an AESMC or AESIMC does not directly follow
# the AESE or AESD that feeds it (cores fuse only such pairs), or if a stretch of straight code with
# AES or PMULL instructions in it stores a vector on the stack.

function end_stretch() {
    if (hot && spill != "") {
        print "spill in " function_name " " spill
        faults++
    }
    hot = 0
    spill = ""
}

/^[0-9a-f]+ <.*>:$/ { end_stretch(); function_name = $2 }

{ sub(/,$/, "", $3) }

# The key schedule uses AESIMC alone.
($2 == "aesmc" || $2 == "aesimc") && function_name != "<invert>:" {
    pairs++
    if (previous != ($2 == "aesmc" ? "aese" : "aesd") " " $3 || $3 != $4) {
        print "split pair in " function_name " " $0
        faults++
    }
}

$2 ~ /^(aes|pmull)/ { hot = 1 }
$2 ~ /^st/ && $3 ~ /^q/ && /\[sp/ { spill = $0 }
$2 ~ /^(b|b\..*|cbn?z|tbn?z|ret)$/ { end_stretch() }

{ previous = $2 " " $3 }

END {
    print pairs + 0 " AES pairs inspected, " faults + 0 " faults"
    exit (faults > 0 || pairs == 0)
}
