/* LeakSanitizer does not report what this thread allocates between these two calls. */
#pragma once

void ignore_leaks(void) __asm__("__lsan_disable");
void watch_leaks(void) __asm__("__lsan_enable");
