package wire

// OpSurvey is zkpeer's own, and spells "ZKP" and a 1. Its request and its reply are JSON: see package adminapi.
const OpSurvey OpCode = 0x5a4b5001
