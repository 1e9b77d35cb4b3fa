"""HL7 v2: from bytes to messages, segments and the results that they carry."""
