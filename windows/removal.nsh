; What the installer and the uninstaller share: noticing a running whaleview, and removing one.
;
; Files are deleted one by one, by name, and a folder only when it is empty. So whatever the user
; has put among them stays.

Var Folder ; a folder that whaleview was installed in
Var Build ; one build's folder in it
Var KeptBuild ; the name of the build that RemoveBuilds leaves
Var IsLeftOver ; 1 once a file could not be deleted

!define ERROR_SHARING_VIOLATION 32
!define ERROR_ALREADY_EXISTS 183

!macro Fail status message
  MessageBox MB_ICONSTOP "${message}" /SD IDOK
  SetErrorLevel ${status}
  Abort
!macroend

!macro RunAlone
  System::Call 'kernel32::CreateMutexW(p 0, i 0, w "whaleview-setup") ?e'
  Pop $0
  ${If} $0 = ${ERROR_ALREADY_EXISTS}
    !insertmacro Fail ${STATUS_RUNNING} "whaleview is already being installed or removed."
  ${EndIf}
!macroend

; Has Explorer read PATH again, for the consoles that it opens from now on.
!macro AnnouncePath
  SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=1000
!macroend

; Calls a function with $Build set to each build in $Folder but $KeptBuild. It must keep $R0 and $R1.
!macro ForEachBuild function
  FindFirst $R0 $R1 "$Folder\whaleview-build-*"
  ${DoWhile} $R1 != ""
    StrCpy $Build "$Folder\$R1"
    ${If} $R1 != $KeptBuild
    ${AndIf} ${FileExists} "$Build\${FILE_LIST}"
      Call ${function}
    ${EndIf}
    FindNext $R0 $R1
  ${Loop}
  FindClose $R0
!macroend

!macro DeleteOrNote file
  Delete "${file}"
  ${IfThen} ${FileExists} "${file}" ${|} StrCpy $IsLeftOver 1 ${|}
!macroend

; Windows does not let the file of a running program be opened for writing. Sets $R2 to 1 if so.
!macro NoteIfRunning file
  StrCpy $1 "${file}"
  ; GENERIC_WRITE, shared with everyone, OPEN_EXISTING
  System::Call 'kernel32::CreateFileW(w r1, i 0x40000000, i 7, p 0, i 3, i 0, p 0) p .r0 ?e'
  Pop $1
  ${If} $0 P<> -1
    System::Call 'kernel32::CloseHandle(p r0)'
  ${ElseIf} $1 = ${ERROR_SHARING_VIOLATION}
    StrCpy $R2 1
  ${EndIf}
!macroend

; NSIS needs a second copy of each function for the uninstaller, with "un." before its name.
!macro RemovalFunctions un
  Function ${un}NoteIfBuildIsRunning
    !insertmacro NoteIfRunning "$Build\python.exe"
    !insertmacro NoteIfRunning "$Build\pythonw.exe"
  FunctionEnd

  Function ${un}WaitUntilClosed
    ${Do}
      StrCpy $R2 0
      !insertmacro ForEachBuild ${un}NoteIfBuildIsRunning
      ${IfThen} $R2 = 0 ${|} Return ${|}
    ${LoopWhile} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "whaleview is running. \
      Close its windows, let its commands finish, and then press Retry." /SD IDCANCEL IDRETRY`
    SetErrorLevel ${STATUS_RUNNING}
    Abort "whaleview is running, so nothing was changed."
  FunctionEnd

  Function ${un}RemoveBuild
    DetailPrint "Removing $Build"
    SetDetailsPrint none
    FileOpen $0 "$Build\${FILE_LIST}" r
    ${Do}
      FileReadUTF16LE $0 $1
      StrCpy $1 $1 -2 ; without the line's end
      ${IfThen} $1 == "" ${|} ${Break} ${|}
      ${If} ${FileExists} "$Build\$1\*.*"
        RMDir "$Build\$1"
      ${Else}
        !insertmacro DeleteOrNote "$Build\$1"
      ${EndIf}
    ${Loop}
    FileClose $0
    ; The list stays with a file that was in use, so that the next run can remove it.
    ${If} $IsLeftOver != 1
      Delete "$Build\${FILE_LIST}"
      RMDir $Build
    ${EndIf}
    SetDetailsPrint both
  FunctionEnd

  Function ${un}RemoveBuilds
    !insertmacro ForEachBuild ${un}RemoveBuild
  FunctionEnd

  Function ${un}RemoveFromPath
    nsExec::ExecToLog \
      '"$Build\python.exe" "$Build\user_path.py" remove "$Folder\${COMMAND_FOLDER}"'
    Pop $0
  FunctionEnd

  Function ${un}RemoveProgram
    StrCpy $KeptBuild ""
    !insertmacro ForEachBuild ${un}RemoveFromPath
    Call ${un}RemoveBuilds
    !insertmacro DeleteOrNote "$Folder\${COMMAND}"
    RMDir "$Folder\${COMMAND_FOLDER}"
    !insertmacro DeleteOrNote "$Folder\${WINDOW}"
    !insertmacro DeleteOrNote "$Folder\${ICON}"
    !insertmacro DeleteOrNote "$Folder\${LICENCES}"
    ${If} $IsLeftOver != 1
      Delete "$Folder\${UNINSTALLER}"
      RMDir $Folder
    ${EndIf}
  FunctionEnd
!macroend
