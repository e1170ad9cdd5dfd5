PS1='\u@\h:\w\$ '
shopt -s checkwinsize histappend
