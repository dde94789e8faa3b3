/*
 * x86-64. A stub jumps through its `struct stub` (loader.h), which leads to first_call until that
 * has put the real function there. r11 is free for this: calls neither use nor keep it.
 */
.macro stub name, library
	.text
	.globl \name
	.hidden \name
	.type \name, @function
\name:
	lea .Lstub_\name(%rip), %r11
	jmp *(%r11)

	.section .rodata
.Lname_\name: .string "\name"
.Llibrary_\name: .string "\library"

	.data
	.balign 8
.Lstub_\name: .quad first_call, .Lname_\name, .Llibrary_\name
.endm

	.text
/* Keeps every register that can hold an argument. Seven pushes leave the stack aligned. */
first_call:
	.irp register, rax, rdi, rsi, rdx, rcx, r8, r9
	push %\register
	.endr
	sub $128, %rsp
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7
	movaps %xmm\n, 16*\n(%rsp)
	.endr
	mov %r11, %rdi
	call loader_resolve
	mov %rax, %r11
	.irp n, 0, 1, 2, 3, 4, 5, 6, 7
	movaps 16*\n(%rsp), %xmm\n
	.endr
	add $128, %rsp
	.irp register, r9, r8, rcx, rdx, rsi, rdi, rax
	pop %\register
	.endr
	jmp *%r11

#include "stubs.inc"

	.section .note.GNU-stack, "", @progbits
