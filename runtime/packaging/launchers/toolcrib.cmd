@echo off
rem Starts toolcrib from the folder that its zip file was unpacked into.
setlocal
set TOOLCRIB_EXECUTABLE=
set DENO_NO_PACKAGE_JSON=1
set DENO_NO_UPDATE_CHECK=1
"%~dp0..\deno.exe" run -A --no-config --no-lock --no-npm "%~dp0..\host\cli.js" %*
