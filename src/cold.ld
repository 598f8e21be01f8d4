/* The kernel maps a program in runs of 64 KiB, and each fork maps them anew. So the parts of the static libraries that
 * a start never uses are kept apart from those that it does. A wrong guess here only costs time and memory. */
SECTIONS
{
    .text.rare : {
        *libc.a:*scanf*(.text*) *libc.a:*gconv*(.text*) *libc.a:*wprintf*(.text*) *libc.a:w[fg]*(.text*)
        *libc.a:strto[fd]*(.text*) *libc.a:strtold*(.text*) *libc.a:res*(.text*)
        *libc.a:dl-load*(.text*) *libc.a:dl-open*(.text*) *libc.a:dl-close*(.text*) *libc.a:dl-deps*(.text*)
        *libc.a:dl-pr*(.text*) *libc.a:dl-tra*(.text*) *libc.a:dl-reloc.o(.text*) *libc.a:*cmp*-sse*(.text*)
        *libc.a:*case*-sse*(.text*) *libc.a:*-ssse3*(.text*) *libc.a:*-rtm*(.text*) *libc.a:[fls]*locale*(.text*)
        *libc.a:loadmsgcat*(.text*) *libc.a:plural*(.text*) *libc.a:ifaddrs*(.text*) *libc.a:strcoll*(.text*)
        *libglib*:gvariant*(.text*) *libglib*:guri*(.text*) *libglib*:gio*(.text*) *libglib*:gspawn*(.text*)
        *libglib*:gunidecomp*(.text*) *libglib*:gconvert*(.text*) *libglib*:ghostutils*(.text*)
        *libyaml.a:*(.text*) *libseccomp.a:*-[ghs]*(.text*) *libseccomp.a:*-db*(.text*) *llhttp*(.text*)
    }
}
INSERT AFTER .fini;

SECTIONS
{
    .rodata.rare : { *libglib*:guni*(.rodata*) *libglib*:gtranslit*(.rodata*) *libseccomp.a:*syscalls*(.rodata*) }
}
INSERT AFTER .rodata;
